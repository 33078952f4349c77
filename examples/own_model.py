"""Train your own PyG model on batches from Neo4j, and write its guesses back.

Usage: python examples/own_model.py GRAPH RELATION
"""

import sys

import pandas as pd
import torch
from torch_geometric.nn import GAE, GraphSAGE
from torch_geometric.utils import dropout_edge, to_undirected

import kgplatform

graph, relation = kgplatform.connect().graph(sys.argv[1]), sys.argv[2]
loader = graph.loader(batch_size=128, hops=2, per_node=10)
wanted = loader.relations.numbers[relation]
features = torch.nn.Embedding(len(loader.entities), 32)
model = GAE(GraphSAGE(32, 32, num_layers=2))
optimiser = torch.optim.Adam([*features.parameters(), *model.parameters()], lr=0.01)

for _ in range(5):
    for batch in loader:
        shown, is_shown = dropout_edge(batch.edge_index, p=0.3)
        hidden = batch.edge_index[:, ~is_shown & (batch.edge_type == wanted)]
        if hidden.numel():
            optimiser.zero_grad()
            model.recon_loss(
                model.encode(features(batch.n_id), to_undirected(shown)), hidden
            ).backward()
            optimiser.step()

batch = next(iter(loader))
heads, tails = (ends.unique() for ends in batch.edge_index[:, batch.edge_type == wanted])
vectors = model.encode(features(batch.n_id), to_undirected(batch.edge_index)).detach()
best = (vectors[heads] @ vectors[tails].T).sigmoid().max(dim=1)
ids = pd.Series(loader.entities.ids).to_numpy()[batch.n_id]
guesses = {"head": ids[heads], "tail": ids[tails[best.indices]], "confidence": best.values}
result = graph.write_predictions(pd.DataFrame(guesses).assign(relation=relation), model="sage")
print(f"Wrote {result['written']} guesses. To remove them: kgplatform undo {result['run']}")
