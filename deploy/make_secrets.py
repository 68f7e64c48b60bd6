"""Make the passwords and the token, once: make_secrets.py FOLDER POSTGRES_ADDRESS REDIS_ADDRESS.

The files are readable by all, as each container runs as a different user. The volume guards them.
"""

import secrets
import sys
from pathlib import Path

NAMES = ("admin_password", "database_password", "reader_password", "redis_password", "token")


def write(path: Path, text: str) -> None:
    """By renaming, so that a start which is cut short leaves no empty password."""
    draft = path.with_suffix(".part")
    draft.write_text(text + "\n")
    draft.chmod(0o644)
    draft.replace(path)


def main(folder: Path, postgres: str, redis: str) -> None:
    for name in NAMES:
        if not (folder / name).exists():
            write(folder / name, secrets.token_hex(24))
    database, broker = (
        (folder / name).read_text().strip() for name in ("database_password", "redis_password")
    )
    write(folder / "database_url", f"postgresql://layersweep:{database}@{postgres}/layersweep")
    write(folder / "broker_url", f"redis://:{broker}@{redis}/0")
    write(folder / "redis.conf", f"requirepass {broker}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), *sys.argv[2:])
