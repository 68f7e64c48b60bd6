"""Racing: look briefly at many trials, and finish only those that may win."""

from layersweep_engine.search.board import Board, Search, Stage
from layersweep_engine.search.sampling import thin


def race(board: Board) -> Search:
    space, first = board.space, board.all_places[:1]
    field = thin(space.cross(space.architectures, space.choices), board.spec.trials)
    yield Stage(field, first)
    field.sort(key=lambda candidate: board.losses(candidate, first))
    yield Stage(field[:4], board.all_places)
