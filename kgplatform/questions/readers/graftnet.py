"""GRAFT-Net (Sun et al., 2018): one network over a subgraph of entities and sentences.

    h_v = FFN([h_v; h_q; sum over facts (u, r, v) of a_ur * pr_u * FFN(x_r, h_u); its mentions])

The attention a_ur is a softmax of x_r . h_q over u's facts. pr is a PageRank that starts at the
topics and moves along that attention, so that messages only ever travel away from the question.
A sentence hears from the entities that it mentions, and speaks to them in turn. A mention is read
through the words around it, where the paper has an LSTM over the whole sentence.
"""

import torch
from torch import Tensor, nn

from kgplatform.learning.runs import Arrays
from kgplatform.questions.readers import segments
from kgplatform.questions.readers.base import Reader, Recipe, Shape
from kgplatform.questions.readers.batch import Batch, Found
from kgplatform.questions.readers.segments import rows
from kgplatform.questions.readers.subgraphs import Flow, Subgraphs, Verdict, by_pagerank
from kgplatform.retrieval.atlas import TEXT
from kgplatform.retrieval.contexts import FEATURES

MOVED = 0.8  # the share of an entity's PageRank that leaves it in a layer
FACT_DROPOUT = 0.1  # so that it learns to rely on the text too


class Layer(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.question = nn.Linear(dim, dim)
        self.relation, self.head = nn.Linear(dim, dim), nn.Linear(dim, dim, bias=False)
        self.to_text, self.to_entity = nn.Linear(2 * dim, dim), nn.Linear(2 * dim, dim)
        self.update = nn.Sequential(nn.Linear(3 * dim, dim), nn.LayerNorm(dim), nn.ReLU())

    def forward(
        self,
        graphs: Subgraphs,
        instruction: Tensor,
        steps: Tensor,
        mentions: Tensor,
        entities: Tensor,
        ranks: Tensor,
    ) -> tuple[Tensor, Tensor, Flow]:
        """New states and ranks. An entity that no rank has reached is not computed."""
        count, size, owners = len(graphs.batch), graphs.num_nodes, graphs.owners
        topics = graphs.is_topic.nonzero()[:, 0]
        at_topics = segments.total(rows(entities, topics), owners[topics], count)
        question = (instruction + self.question(at_topics)) / 2

        live = (ranks[graphs.edge_index[0]] > 0).nonzero()[:, 0]
        (sources, targets), types = graphs.edge_index[:, live], graphs.edge_type[live]
        spoken = (ranks[graphs.mention_index[1]] > 0).nonzero()[:, 0]
        sentences, speakers = graphs.mention_index[:, spoken]

        # Facts and sentences compete for an entity's attention.
        on_facts = rows((question @ steps.T).flatten(), owners[sources] * len(steps) + types)
        on_text = (rows(question, owners[speakers]) * rows(mentions, spoken)).sum(dim=1)
        senders = torch.cat([sources, speakers])
        attention = segments.log_softmax(torch.cat([on_facts, on_text]), senders, size).exp()
        flows = attention * rows(ranks, senders)
        along_facts, into_text = flows.split([len(sources), len(speakers)])

        active, places = segments.touched(size, senders)
        heads = rows(self.head(rows(entities, active)), places[senders])
        messages = (rows(self.relation(steps), types) + heads[: len(sources)]).relu()
        messages = messages * along_facts[:, None]
        if len(spoken):
            said = self.to_text(torch.cat([rows(mentions, spoken), heads[len(sources) :]], dim=1))
            said = said.relu() * into_text[:, None]
            listeners, heard, from_text = self._read(
                graphs, question, mentions, sentences, said, into_text
            )
            sources, targets = torch.cat([sources, listeners]), torch.cat([targets, listeners])
            types = torch.cat([types, torch.full_like(listeners, TEXT)])
            messages, along_facts = (
                torch.cat([messages, heard]),
                torch.cat([along_facts, from_text]),
            )

        staying = (ranks > 0).nonzero()[:, 0]
        nodes, places = segments.touched(size, targets, staying)
        # The floor keeps all that was reached alive, however little attention it got.
        arrived = segments.total(along_facts + 1e-12, targets, size)
        ranks = (1 - MOVED) * ranks + MOVED * arrived
        gathered = segments.total(messages, places[targets], len(nodes))
        gathered = gathered / rows(ranks, nodes)[:, None]
        inputs = [rows(entities, nodes), rows(question, owners[nodes]), gathered]
        entities = entities.index_copy(0, nodes, self.update(torch.cat(inputs, dim=1)))
        flow = Flow(sources, targets, types, along_facts)
        return entities, ranks, flow

    def _read(
        self,
        graphs: Subgraphs,
        question: Tensor,
        mentions: Tensor,
        sentences: Tensor,
        said: Tensor,
        flows: Tensor,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Entity to text, then text to entity: who hears, what, and with how much rank."""
        states, ranks = (segments.total(x, sentences, graphs.num_sentences) for x in (said, flows))
        states = states / (ranks[:, None] + 1e-12)
        live = (ranks[graphs.mention_index[0]] > 0).nonzero()[:, 0]
        (sentences, listeners), mentions = graphs.mention_index[:, live], rows(mentions, live)
        owners = graphs.owners[listeners]
        logits = (rows(question, owners) * mentions.flip(1)).sum(dim=1)
        attention = segments.log_softmax(logits, sentences, graphs.num_sentences).exp()
        flows = attention * rows(ranks, sentences)
        heard = self.to_entity(torch.cat([mentions, rows(states, sentences)], dim=1)).relu()
        return listeners, heard * flows[:, None], flows


class GraftNet(Reader):
    recipe = Recipe(dim=32, steps=600, batch_size=16, learning_rate=0.005)
    reads_text = True

    def __init__(self, shape: Shape, extras: Arrays) -> None:
        super().__init__(shape, extras)
        dim = self.recipe.dim
        self.words = nn.EmbeddingBag(FEATURES, dim, mode="sum")
        nn.init.normal_(self.words.weight, std=0.02)
        self.topic = nn.Parameter(torch.randn(dim))
        self.layers = nn.ModuleList(Layer(dim) for _ in range(shape.hops))
        self.is_answer = nn.Linear(dim, 1)

    def forward(self, graphs: Subgraphs, instructions: Tensor, classify: nn.Module) -> Verdict:
        """Run a layer for each of the [questions, layers, dim] instructions, and classify."""
        steps, flows = self.steps(), []
        has_text = graphs.num_sentences > 0
        mentions = self.words(graphs.contexts) if has_text else steps[:0]
        entities, ranks = graphs.is_topic[:, None] * self.topic, graphs.spread(graphs.is_topic)
        for layer, instruction in zip(self.layers, instructions.unbind(dim=1), strict=False):
            entities, ranks, flow = layer(graphs, instruction, steps, mentions, entities, ranks)
            flows.append(flow)
        nodes = (ranks > 0).nonzero()[:, 0]
        # The rank itself gives the attention of every layer a direct gradient.
        prior = segments.relative(rows(ranks, nodes), graphs.owners[nodes], len(graphs.batch))
        logits = classify(rows(entities, nodes))[:, 0] + (prior + 1e-12).log()
        return Verdict(graphs, nodes, logits, flows)

    def read(self, graphs: Subgraphs, instructions: Tensor) -> Verdict:
        if self.training and graphs.num_sentences:
            graphs = graphs.with_facts(torch.rand_like(graphs.edge_type.float()) > FACT_DROPOUT)
        return self.forward(graphs, instructions, self.is_answer)

    def loss(self, batch: Batch) -> Tensor:
        return self._verdict(batch).loss(batch.answers)

    def answer(self, batch: Batch) -> Found:
        return self._verdict(batch).found()

    def _verdict(self, batch: Batch) -> Verdict:
        graphs = Subgraphs.of(batch, by_pagerank(batch, self.shape.hops), self.device)
        return self.read(graphs, self.encode(batch).instructions)
