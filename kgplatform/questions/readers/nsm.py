"""The neural state machine (He et al., 2021).

The instruction module, in `encoder.py`, gives a vector i for each hop. The reasoning module moves a
distribution p over the entities of a subgraph by one hop for each instruction:

    e~ = mean over facts (e', r, e) of relu(i * W r), weighted by p(e') * sigmoid(i . W r)
    e  = FFN([e; e~]),   p = softmax(w . e + log m)

where m is the sum of those weights. The paper has m only as the length of e~, through which the
gradient of an early hop all but vanishes.
"""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgplatform.learning.runs import Arrays
from kgplatform.questions.readers import segments
from kgplatform.questions.readers.base import Reader, Recipe, Shape
from kgplatform.questions.readers.batch import Batch, Found
from kgplatform.questions.readers.segments import rows
from kgplatform.questions.readers.subgraphs import STAY, Flow, Subgraphs, Verdict, by_pagerank


class State(NamedTuple):
    entities: Tensor  # [nodes, dim]
    nodes: Tensor
    """Those that may have any probability. No other is computed."""
    chances: Tensor  # [nodes]


class Trace(NamedTuple):
    states: list[State]
    """Before the first hop, and after each."""
    verdict: Verdict


class Reasoning(nn.Module):
    def __init__(self, dim: int, hops: int) -> None:
        super().__init__()
        self.initial = nn.Linear(dim, dim)
        self.relation = nn.Linear(dim, dim)
        self.updates = nn.ModuleList(nn.Linear(2 * dim, dim) for _ in range(hops))
        self.score = nn.Linear(dim, 1)

    def start(self, graphs: Subgraphs, steps: Tensor, chosen: Tensor) -> State:
        """An entity is known by the relations that lead to it, and so needs no embedding."""
        edges, targets = rows(self.initial(steps), graphs.edge_type), graphs.edge_index[1]
        degrees = torch.bincount(targets, minlength=graphs.num_nodes).clamp(min=1)
        entities = (segments.total(edges, targets, graphs.num_nodes) / degrees[:, None]).relu()
        return State(entities, chosen.nonzero()[:, 0], graphs.spread(chosen))

    def forward(
        self,
        graphs: Subgraphs,
        steps: Tensor,
        instructions: Sequence[Tensor],
        state: State,
        backwards: bool = False,
    ) -> Trace:
        count, size, stay = len(graphs.batch), graphs.num_nodes, len(steps) - 1
        # Staying in place lets a question take fewer hops than there are instructions.
        stayers = (~graphs.is_topic | graphs.batch.returns).nonzero()[:, 0]
        edge_index = torch.cat([graphs.edge_index, stayers.expand(2, -1)], dim=1)
        edge_index = edge_index.flip(0) if backwards else edge_index
        edge_type = torch.cat([graphs.edge_type, torch.full_like(stayers, stay)])
        relations, states, flows = self.relation(steps), [state], []
        for instruction, update in zip(instructions, self.updates, strict=True):
            is_live = torch.zeros_like(graphs.is_topic).index_fill_(0, state.nodes, True)
            live = is_live[edge_index[0]].nonzero()[:, 0]
            (sources, targets), types = edge_index[:, live], edge_type[live]
            # A match depends on the question and the relation alone, so each is computed once.
            pairs = graphs.owners[sources] * len(steps) + types
            kinds, places = segments.touched(count * len(steps), pairs)
            matches = rows(instruction, kinds // len(steps)) * rows(relations, kinds % len(steps))
            gates = (matches.sum(dim=1) / matches.shape[1] ** 0.5).sigmoid()
            flow = rows(state.chances, sources) * rows(gates, places[pairs])
            messages = rows(matches.relu(), places[pairs]) * flow[:, None]

            nodes, places = segments.touched(size, targets)
            arrived = segments.total(flow, places[targets], len(nodes)) + 1e-12
            heard = segments.total(messages, places[targets], len(nodes)) / arrived[:, None]
            updated = update(torch.cat([rows(state.entities, nodes), heard], dim=1)).relu()
            owners = graphs.owners[nodes]
            logits = self.score(updated)[:, 0] + segments.relative(arrived, owners, count).log()
            chances = segments.log_softmax(logits, owners, count).exp()
            entities = state.entities.index_copy(0, nodes, updated)
            state = State(entities, nodes, segments.total(chances, nodes, size))
            states.append(state)
            flows.append(Flow(sources, targets, types.masked_fill(types == stay, STAY), flow))
        return Trace(states, Verdict(graphs, nodes, logits, flows))


class NSM(Reader):
    recipe = Recipe(dim=32, steps=600, batch_size=16, learning_rate=0.005)

    def __init__(self, shape: Shape, extras: Arrays) -> None:
        super().__init__(shape, extras)
        self.reasoning = Reasoning(self.recipe.dim, shape.hops)

    def retrieve(self, batch: Batch) -> Subgraphs:
        return Subgraphs.of(batch, by_pagerank(batch, self.shape.hops), self.device)

    def forward(self, graphs: Subgraphs, instructions: Sequence[Tensor]) -> Trace:
        steps = self.steps()
        start = self.reasoning.start(graphs, steps, graphs.is_topic)
        trace: Trace = self.reasoning(graphs, steps, instructions, start)
        return trace

    def instruct(self, batch: Batch) -> Sequence[Tensor]:
        return self.encode(batch).instructions.unbind(dim=1)

    def loss(self, batch: Batch) -> Tensor:
        return self.forward(self.retrieve(batch), self.instruct(batch)).verdict.loss(batch.answers)

    def answer(self, batch: Batch) -> Found:
        return self.forward(self.retrieve(batch), self.instruct(batch)).verdict.found()
