"""A network over the paths that leave a query's head. It has no weights for entities.

As in NBFNet (Zhu et al., 2021), the query (head, q, ?) gives each entity a state of its own:

    h⁰(head) = q        hˡ(v) = update(Σ α(u, r, q) hˡ⁻¹(u) ⊙ w(r, q)),  over the edges (u, r, v)

As in A*Net (Zhu et al., 2023) and AdaProp (Zhang et al., 2023), a layer follows only the edges
with the highest attention α, so a query's cost does not grow with the graph. An entity's score is
read from the sum of its states. Every entity, reached or not, also gets a share of a fallback that
knows only how common it is. A known answer gets that alone: the network looks for new ones.
"""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from kgplatform.learning.pyg import MessagePassing
from kgplatform.learning.ranking import Scorer
from kgplatform.learning.runs import Arrays
from kgplatform.links.gnn.adjacency import Adjacency
from kgplatform.links.gnn.pruning import Hops, expand
from kgplatform.links.gnn.ragged import as_table, find
from kgplatform.links.graph import Graph

WIDENING = 2  # With no gradients to pay for, answering affords more edges than training does.


class States(NamedTuple):
    """The entities that a batch of queries has reached."""

    key: Tensor  # [reached]: query * num_nodes + entity, in rising order
    state: Tensor  # [reached, dim]


class PathLayer(MessagePassing):  # type: ignore[misc]
    """Moves the frontier one step on. Edges with one head and step share a message."""

    def __init__(self, dim: int) -> None:
        super().__init__(aggr="sum")
        self.from_query = nn.Linear(dim, 3 * dim)
        self.kinship = nn.Parameter(torch.zeros(3, 1 + dim))
        self.crowding = nn.Parameter(torch.tensor([0.5]))
        self.linear = nn.Linear(dim, dim)
        self.from_degree = nn.Parameter(0.1 * torch.randn(dim))
        self.norm = nn.LayerNorm(dim)

    def forward(
        self,
        graph: Adjacency,
        frontier: States,
        query: Tensor,  # [queries, dim]
        kinds: Tensor,  # [queries, steps, 3]
        weights: Tensor,  # [3, steps, dim]
        most_edges: int,
    ) -> States:
        dim, asker = query.shape[1], frontier.key // graph.num_nodes
        to_nodes, to_steps, to_messages = self.from_query(query).chunk(3, dim=1)
        base, modulated, appeal = weights
        shared = kinds @ self.kinship
        relation = torch.addcmul(base + shared[..., 1:], modulated, to_messages[:, None])
        step_logit = (to_steps @ appeal.T + shared[..., 0]).flatten()  # [queries * steps]
        node_logit = (frontier.state * to_nodes.index_select(0, asker)).sum(dim=1) * dim**-0.5

        def cell(hops: Hops) -> Tensor:
            return hops.asker * graph.num_steps + graph.step[hops.group]

        def attention(hops: Hops) -> Tensor:
            logit = node_logit.index_select(0, hops.sender) + step_logit.index_select(0, cell(hops))
            return torch.sub(logit, self.crowding * graph.size[hops.group].log())

        hops, source, reached = expand(
            graph, frontier.key, node_logit, attention, len(query), most_edges
        )
        key, target = reached.unique(return_inverse=True)
        messages = frontier.state.index_select(0, hops.sender) * attention(hops).sigmoid()[:, None]
        messages = messages * relation.view(-1, dim).index_select(0, cell(hops))  # [hops, dim]
        log_degree = graph.degree[key % graph.num_nodes].log1p()
        edge_index, shape = torch.stack([source, target]), (len(messages), len(key))
        state = self.propagate(edge_index, x=(messages, None), log_degree=log_degree, size=shape)
        return States(key, state)

    def update(self, inputs: Tensor, log_degree: Tensor) -> Tensor:
        state: Tensor = self.norm(self.linear(inputs).addr(log_degree, self.from_degree))
        return state.relu()


class PathGNN(nn.Module):
    def __init__(self, num_steps: int, dim: int, layers: int, most_edges: int) -> None:
        super().__init__()
        self.most_edges = most_edges
        """That a layer follows for one query in training."""
        # All that belongs to a step is in one row, so that another graph can renumber the rows:
        # its vector as a query, then each layer's three weights. Messages start nearly unchanged.
        means = torch.tensor([0.0] + [1.0, 0.0, 0.0] * layers)[:, None]
        spreads = torch.tensor([0.3] + [0.3, 0.1, 0.0] * layers)[:, None]
        self.steps = nn.Parameter(means + spreads * torch.randn(num_steps, len(means), dim))
        self.layers = nn.ModuleList(PathLayer(dim) for _ in range(layers))
        self.from_query = nn.Linear(dim, dim)
        self.from_state = nn.Linear(dim, dim, bias=False)
        self.from_counts = nn.Linear(3, dim, bias=False)
        self.output = nn.Linear(dim, 1)
        self.fallback = nn.Linear(dim, 3)

    @property
    def device(self) -> torch.device:
        return self.steps.device

    def arrays(self) -> Arrays:
        return {name: weights.cpu().numpy() for name, weights in self.state_dict().items()}

    def over(self, graph: Graph) -> Scorer:
        """The network at work on a graph, which need not be the one that it learned from."""
        adjacency, most_edges = Adjacency.of(graph, self.device), WIDENING * self.most_edges
        # A CPU is fastest when the frontiers stay in its cache, and a GPU when it is kept full.
        size = max((2**22 if self.device.type == "cuda" else 2**16) // most_edges, 1)

        @torch.no_grad()
        def score(heads: Tensor, steps: Tensor, periods: Tensor | None = None) -> Tensor:
            chunks = zip(heads.split(size), steps.split(size), strict=True)
            return torch.cat([self(adjacency, *chunk, most_edges) for chunk in chunks])

        return score

    def forward(self, graph: Adjacency, heads: Tensor, steps: Tensor, most_edges: int) -> Tensor:
        """[queries, num_nodes]: each tail's score, the log of an unnormalised probability."""
        key, logit = self._explore(graph, heads, steps, most_edges)
        asked, rows = steps.unique(return_inverse=True)
        everyone = torch.arange(graph.num_nodes, device=heads.device)
        scores = self._fall_back(graph, asked, everyone[None]).index_select(0, rows)
        cells = scores.view(-1)
        cells[key] = cells[key].logaddexp(logit)
        return scores

    def loss(self, graph: Adjacency, heads: Tensor, steps: Tensor, tails: Tensor) -> Tensor:
        """The cross-entropy of `tails`, which must be missing from the graph.

        The fallback's total is known without listing the entities, so only those reached count.
        """
        key, logit = self._explore(graph, heads, steps, self.most_edges)
        owner, node = key // graph.num_nodes, key % graph.num_nodes
        rivals, _ = as_table(owner, logit, len(heads))
        answer, _ = as_table(owner, logit.masked_fill(node != tails[owner], -torch.inf), len(heads))
        total = torch.cat([rivals, self._fallback_masses(steps)], dim=1)
        right = torch.cat([answer, self._fall_back(graph, steps, tails[:, None])], dim=1)
        return (total.logsumexp(dim=1) - right.logsumexp(dim=1)).mean()

    def _explore(
        self, graph: Adjacency, heads: Tensor, steps: Tensor, most_edges: int
    ) -> tuple[Tensor, Tensor]:
        """The keys of all that the queries reach, and the logit of each."""
        query = self.steps[:, 0].index_select(0, steps)
        # Whether a step is the query's own, its reverse, or any. Rare relations share these.
        differences = steps[:, None] ^ torch.arange(graph.num_steps, device=steps.device)
        kinds = torch.stack([differences == 0, differences == 1, differences >= 0], dim=2).float()
        starts = torch.arange(len(heads), device=heads.device) * graph.num_nodes + heads
        frontiers = [States(starts, query)]
        layer_weights = self.steps[:, 1:].transpose(0, 1).split(3)
        for layer, weights in zip(self.layers, layer_weights, strict=True):
            frontiers.append(layer(graph, frontiers[-1], query, kinds, weights, most_edges))

        keys, states = (torch.cat(part) for part in zip(*frontiers, strict=True))
        key, rows = keys.unique(return_inverse=True)
        state = states.new_zeros(len(key), states.shape[1]).index_add_(0, rows, states)
        owner, node = key // graph.num_nodes, key % graph.num_nodes
        uses = graph.count_answers(node, steps[owner] ^ 1)
        counts = torch.stack([uses.log1p(), uses.sign(), graph.degree[node].log1p()], dim=1)
        hidden = self.from_state(state) + self.from_counts(counts)
        hidden += self.from_query(query).index_select(0, owner)
        asker, known = graph.answers(heads, steps)
        positions, found = find(key, asker * graph.num_nodes + known)
        return key, self.output(hidden.relu())[:, 0].index_fill(0, positions[found], -torch.inf)

    def _fall_back(self, graph: Adjacency, steps: Tensor, tails: Tensor) -> Tensor:
        """[steps, tails]: a mixture of the step's usual tails, of well-linked ones, and of all."""
        uses = graph.count_answers(tails, steps[:, None] ^ 1)
        by_step = uses / graph.frequency[steps, None].clamp(min=1)
        by_degree = graph.degree[tails] / max(len(graph.tail), 1)
        usual, linked, anyone = self._fallback_masses(steps).exp()[..., None].unbind(dim=1)
        return (usual * by_step + linked * by_degree + anyone / graph.num_nodes).log()

    def _fallback_masses(self, steps: Tensor) -> Tensor:
        """[steps, 3]: the log of the weight of each part of the fallback."""
        masses: Tensor = self.fallback(self.steps[:, 0].index_select(0, steps))
        return masses
