"""The sizes past which a table is refused before the memory is spent."""

from layersweep_engine.errors import InputError

MAX_ROWS = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_UNPACKED_BYTES = 10 * 10**9
MAX_LINE_CHARACTERS = 8_000_000
# A workbook cannot be read in pieces, so its limits are lower.
MAX_WORKBOOK_CELLS = 25_000_000
MAX_WORKBOOK_BYTES = 10**9
# Nor can these.
MAX_TRANSPOSED_CELLS = 50_000_000
MAX_JSON_CHARACTERS = 250_000_000
MAX_JSON_VALUES = 10_000_000
MAX_NESTED_BYTES = 10**9


def check_limit(amount: float, limit: int, what: str) -> None:
    if amount > limit:
        raise InputError(
            f"The table has more than {limit:,} {what}, which is the limit. Use a part of it."
        )


def check_size(rows: float, columns: int, unpacked_bytes: float = 0) -> None:
    check_limit(rows, MAX_ROWS, "rows")
    check_limit(columns, MAX_COLUMNS, "columns")
    check_limit(rows * columns, MAX_CELLS, "cells")
    check_limit(unpacked_bytes, MAX_UNPACKED_BYTES, "bytes when unpacked")
