"""An embedding that also has a vector for each bin of time."""

from typing import NamedTuple, Self

import torch
from torch import Tensor

from kgplatform.learning.calendar import UNITS, Calendar
from kgplatform.learning.runs import Arrays
from kgplatform.links.embedding import Embedding
from kgplatform.links.models.base import Timed
from kgplatform.store import periods as packed
from kgplatform.store.snapshot import Integers

MENTIONS = 300  # starts and ends in a bin, as in HyTE
FEWEST_BINS, MOST_BINS = 30, 500


class Bins(NamedTuple):
    calendar: Calendar
    edges: Integers
    """The first tick of each bin, then the tick after the last."""

    @classmethod
    def of(cls, dated: Integers) -> Self:
        calendar, mentions = Calendar.of(dated), 2 * int((dated > 0).sum())
        size = max(min(MENTIONS, mentions // FEWEST_BINS), mentions // MOST_BINS)
        return cls(calendar, calendar.bins(dated, size))

    @property
    def periods(self) -> Integers:
        return self.calendar.between(self.edges[:-1], self.edges[1:] - 1)


class DatedEmbedding(Embedding):
    """The bins' vectors are the last rows of `steps`, so that they are trained as steps are."""

    scoring: Timed
    _bounds: Tensor

    def __init__(self, scoring: Timed, entities: Tensor, steps: Tensor, bins: Bins) -> None:
        super().__init__(scoring, entities, steps)
        self.bins, self.num_bins = bins, len(bins.edges) - 1
        bounds = torch.from_numpy(bins.calendar.codes(bins.edges[1:-1])).to(entities.device)
        self.register_buffer("_bounds", bounds, persistent=False)

    @classmethod
    def extending(cls, start: Embedding, bins: Bins) -> Self:
        """`start` with these bins. Each takes the vector that its date had there, if any."""
        assert isinstance(start.scoring, Timed)
        if isinstance(start, DatedEmbedding):
            first, _ = start.span(torch.from_numpy(bins.periods).to(start.device))
            times = start.times[first]
        else:
            times = start.scoring.time_scale * torch.randn_like(start.steps[:1]).expand(
                len(bins.edges) - 1, -1
            )
        steps = torch.cat([start.steps[: start.num_steps], times])
        return cls(start.scoring, start.entities, steps, bins)

    @classmethod
    def from_arrays(cls, start: Embedding, arrays: Arrays) -> Self:
        assert isinstance(start.scoring, Timed)
        bins = Bins(Calendar(list(UNITS)[arrays["unit"][0]]), arrays["edges"])
        steps = torch.cat([start.steps, torch.tensor(arrays["times"])])
        return cls(start.scoring, start.entities, steps, bins)

    def arrays(self) -> Arrays:
        tables = {"steps": self.steps[: self.num_steps], "times": self.times}
        tables["unit"] = torch.tensor([list(UNITS).index(self.bins.calendar.unit)])
        named = {name: table.cpu().numpy() for name, table in tables.items()}
        return super().arrays() | named | {"edges": self.bins.edges}

    @property
    def num_steps(self) -> int:
        return len(self.steps) - self.num_bins

    @property
    def times(self) -> Tensor:
        return self.steps[self.num_steps :]

    def span(self, periods: Tensor) -> tuple[Tensor, Tensor]:
        """The first and the last bin of each period."""
        first, last = (
            torch.searchsorted(self._bounds, codes, right=True)
            for codes in packed.known_ends(periods)
        )
        return first, last.maximum(first)

    def relations(self, steps: Tensor, periods: Tensor | None = None) -> Tensor:
        """A period gets the mean of its bins' scores, or its first bin's if that is not linear."""
        periods = torch.zeros_like(steps) if periods is None else periods
        first, last = self.span(periods)
        if self.scoring.is_linear:
            sums = self.times.cumsum(dim=0)
            times = (sums[last] - (sums - self.times)[first]) / (last - first + 1)[:, None]
        else:
            times = self.times[first]
        return self.scoring.at(self._steps(self.steps, steps), times * (periods > 0)[:, None])

    def in_bins(self, table: Tensor, steps: Tensor, bins: Tensor) -> Tensor:
        """As `relations`, from a table like `steps`, for one bin each. Bin -1 is undated."""
        times = table.index_select(0, self.num_steps + bins) * (bins >= 0)[:, None]
        return self.scoring.at(self._steps(table, steps), times)

    def draw_bins(self, periods: Tensor, undated: float) -> Tensor:
        """A bin within each period; or -1, for the share `undated` and for undated periods."""
        first, last = self.span(periods)
        place, chance = torch.rand(2, len(periods), device=self.device)
        bins = first + (place * (last - first + 1)).long()
        return torch.where((periods == 0) | (chance < undated), -1, bins)

    def _steps(self, table: Tensor, steps: Tensor) -> Tensor:
        if self.scoring.is_tied:
            forward = table.index_select(0, steps & ~1)
            return forward.where(steps[:, None] % 2 == 0, -forward)
        return table.index_select(0, steps)
