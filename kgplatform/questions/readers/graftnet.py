"""GRAFT-Net (Sun et al., 2018): one network over a subgraph of entities and sentences.

    h_v = FFN([h_v; h_q; sum over facts (u, r, v) of a_ur * pr_u * FFN(x_r, h_u), and of mentions])

The attention a_ur is a softmax of x_r . h_q over u's facts. pr is a PageRank that starts at the
topics and moves along that attention, so that messages only ever travel away from the question.
A sentence hears from the entities that it mentions, and speaks to them in turn. A mention is read
through the words around it, where the paper has an LSTM over the whole sentence.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgplatform.learning.runs import Arrays
from kgplatform.questions.readers import segments
from kgplatform.questions.readers.base import Reader, Recipe, Shape
from kgplatform.questions.readers.batch import Batch, Found
from kgplatform.questions.readers.segments import rows
from kgplatform.questions.readers.subgraphs import STAY, Flow, Subgraphs, Verdict, by_pagerank
from kgplatform.retrieval.atlas import TEXT
from kgplatform.retrieval.contexts import FEATURES

MOVED = 0.8  # the share of an entity's PageRank that leaves it in a layer
FACT_DROPOUT = 0.1  # so that it learns to rely on the text too


class Messages(NamedTuple):
    sources: Tensor
    targets: Tensor
    steps: Tensor
    ranks: Tensor
    """How much PageRank each carries."""
    vectors: Tensor


class Layer(nn.Module):
    def __init__(self, dim: int) -> None:
        super().__init__()
        self.question = nn.Linear(dim, dim)
        self.relation, self.head = nn.Linear(dim, dim), nn.Linear(dim, dim, bias=False)
        self.to_text, self.to_entity = nn.Linear(2 * dim, dim), nn.Linear(2 * dim, dim)
        self.addressed = nn.Linear(dim, dim, bias=False)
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
        size, owners = graphs.num_nodes, graphs.owners
        topics, active = graphs.is_topic.nonzero()[:, 0], ranks.nonzero()[:, 0]
        at_topics = segments.total(rows(entities, topics), owners[topics], len(graphs.batch))
        question = (instruction + self.question(at_topics)) / 2

        # An entity's facts and the sentences that mention it compete for its rank.
        live = ranks[graphs.edge_index[0]].nonzero()[:, 0]
        spoken = ranks[graphs.mention_index[1]].nonzero()[:, 0]
        (sources, targets), types = graphs.edge_index[:, live], graphs.edge_type[live]
        speakers = graphs.mention_index[1, spoken]
        on_facts = rows((question @ steps.T).flatten(), owners[sources] * len(steps) + types)
        on_text = (rows(question, owners[speakers]) * rows(mentions, spoken)).sum(dim=1)
        senders, parts = torch.cat([sources, speakers]), [len(live), len(spoken)]
        attention = segments.log_softmax(torch.cat([on_facts, on_text]), senders, size).exp()
        along_facts, into_text = (attention * rows(ranks, senders)).split(parts)
        heads = self.head(rows(entities, active))
        heads, speaking = rows(heads, torch.searchsorted(active, senders)).split(parts)

        vectors = (rows(self.relation(steps), types) + heads).relu()
        sent = Messages(sources, targets, types, along_facts, vectors)
        if len(spoken):
            told = self._through_text(graphs, question, mentions, spoken, speaking, into_text)
            sent = Messages(*map(torch.cat, zip(sent, told, strict=True)))

        kept = (1 - MOVED) * ranks
        # The floor keeps all that was reached alive, however little attention it got.
        ranks = kept + MOVED * segments.total(sent.ranks + 1e-12, sent.targets, size)
        nodes, places = segments.touched(size, sent.targets, active)
        heard = segments.total(sent.vectors * sent.ranks[:, None], places[sent.targets], len(nodes))
        heard = heard / rows(ranks, nodes)[:, None]
        updated = self.update(
            torch.cat([rows(entities, nodes), rows(question, owners[nodes]), heard], dim=1)
        )
        moves = Flow(sent.sources, sent.targets, sent.steps, MOVED * sent.ranks)
        stays = Flow(active, active, torch.full_like(active, STAY), kept[active])
        flow = Flow(*map(torch.cat, zip(moves, stays, strict=True)))
        return entities.index_copy(0, nodes, updated), ranks, flow

    def _through_text(
        self,
        graphs: Subgraphs,
        question: Tensor,
        mentions: Tensor,
        spoken: Tensor,
        speaking: Tensor,
        ranks: Tensor,
    ) -> Messages:
        """Entity to text at the `spoken` mentions, then text to entity at all of its mentions."""
        count, sentences = graphs.num_sentences, graphs.mention_index[0, spoken]
        said = self.to_text(torch.cat([rows(mentions, spoken), speaking], dim=1)).relu()
        states = segments.total(said * ranks[:, None], sentences, count)
        ranks = segments.total(ranks, sentences, count)
        states = states / (ranks[:, None] + 1e-12)

        live = ranks[graphs.mention_index[0]].nonzero()[:, 0]
        (sentences, listeners), mentions = graphs.mention_index[:, live], rows(mentions, live)
        logits = (rows(self.addressed(question), graphs.owners[listeners]) * mentions).sum(dim=1)
        ranks = segments.log_softmax(logits, sentences, count).exp() * rows(ranks, sentences)
        heard = self.to_entity(torch.cat([mentions, rows(states, sentences)], dim=1)).relu()
        return Messages(listeners, listeners, torch.full_like(listeners, TEXT), ranks, heard)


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
