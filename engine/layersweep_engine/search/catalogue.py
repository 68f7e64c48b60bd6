"""The searches."""

from collections.abc import Callable
from dataclasses import KW_ONLY, dataclass

from layersweep_engine.search.race import race
from layersweep_engine.search.sampling import grid, random
from layersweep_engine.search.state import SearchState, Stages
from layersweep_engine.search.tpe import tpe


@dataclass(frozen=True)
class Search:
    stages: Callable[[SearchState], Stages]
    help: str
    """Follows its name in the help."""
    label: str
    """Follows "in" in the methods paragraph."""
    _: KW_ONLY
    exhaustive: bool = False
    """It crosses every architecture, added ones too, with every value that the user listed."""
    compares_sizes: bool = False
    """It ends with the size stage, unless --trials bounds it."""


SEARCHES = {
    "race": Search(
        race,
        "stops hopeless trials early",
        "a race, which stops those whose validation loss falls behind",
        compares_sizes=True,
    ),
    "grid": Search(grid, "finishes every trial", "a grid search", exhaustive=True),
    "random": Search(random, "samples the space", "a random search"),
    "tpe": Search(
        tpe, "samples it near the best so far", "a search by the tree-structured Parzen estimator"
    ),
}
