"""How a file's text is written as bytes."""

import codecs

from layersweep.tables.raw import Expected
from layersweep.wording import quote
from layersweep_engine.errors import InputError

SAMPLE_BYTES = 16_000_000
_NO_WORDS = bytes.maketrans(b'0123456789.,;"', b" " * 14)
_COMPARED_BYTES = 100_000
_COMPARED_WORDS = 100


def find_encoding(sample: bytes, expected: Expected) -> str | None:
    """None for what is not text."""
    import chardet

    # Numbers and repeats would drown a table's few words. The bytes of UTF-16 must stay in step.
    is_whole = sample.isascii() or b"\0" in sample
    text = sample if is_whole else b" ".join(dict.fromkeys(sample.translate(_NO_WORDS).split()))
    era = chardet.EncodingEra.MODERN_WEB  # The code pages of DOS would claim °C and µm.
    guesses = chardet.detect_all(
        text, ignore_threshold=True, encoding_era=era, max_bytes=len(text) + 1
    )
    names = ["utf-8" if each["encoding"] == "ascii" else each["encoding"] for each in guesses]
    if len(names) == 1 or not expected.is_new:
        return names[0]
    # A few new rows are little to guess from, but a model knows its own words and encoding.
    words = [word for word in (*expected.columns, *expected.values) if not word.isascii()]
    words = sorted(words)[:_COMPARED_WORDS]
    if expected.encoding and not (names[0] or "").lower().startswith("utf"):
        names.insert(0, expected.encoding)

    def known_words(name: str | None) -> int:
        decoded = sample[:_COMPARED_BYTES].decode(name or "ascii", "replace")
        return sum(word in decoded for word in words)

    return max(names, key=known_words)


def check_encoding(name: str) -> str:
    try:
        "".encode(name)
        return codecs.lookup(name).name
    except (LookupError, ValueError) as error:
        raise InputError(
            f"--encoding {quote(name)} is not known. Give one such as utf-8 or cp1252."
        ) from error
