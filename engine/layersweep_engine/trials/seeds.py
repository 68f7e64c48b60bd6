"""Seeds, which are the same in every process."""

import hashlib


def derive_seed(seed: int, *identity: object) -> int:
    digest = hashlib.blake2b(repr((seed, *identity)).encode(), digest_size=4).digest()
    return int.from_bytes(digest) >> 1
