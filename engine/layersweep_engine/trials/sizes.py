"""The rule that says which size is enough. The size stage and the conclusion both go by it."""

from collections.abc import Sequence
from dataclasses import dataclass
from statistics import fmean

LOWEST = 2
"""The level that larger networks reach is the mean of so many of the lowest losses."""
_CLASS_FLOOR = 0.025
_NUMBER_FLOOR = 2e-5


@dataclass(frozen=True)
class Tolerance:
    share: float
    classifies: bool

    @property
    def floor(self) -> float:
        """Added to every loss, since a share of next to nothing is not worth a larger network."""
        return _CLASS_FLOOR if self.classifies else _NUMBER_FLOOR

    def level(self, losses: Sequence[float]) -> float:
        """What the larger networks reach. The lowest loss alone would be partly luck."""
        lowest = sorted(losses)[:LOWEST]
        return min(fmean(lowest), self.limit(lowest[0]))

    def limit(self, level: float) -> float:
        """The highest loss that is still about as good."""
        return level + self.share * (level + self.floor)

    def excess(self, loss: float, level: float) -> float:
        """As a share, to set beside the tolerance."""
        return (loss - level) / (level + self.floor)
