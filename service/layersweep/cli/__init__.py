"""The command line. A command's module is imported only when it runs, so that help is quick."""

import atexit
import gc
import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import Any

import click

from layersweep.cli.printing import MISTAKE, TROUBLE, fail
from layersweep.errors import MissingExtraError, ServiceError
from layersweep.presenting.text.terminal import note
from layersweep_engine.errors import InputError
from layersweep_workers.errors import StoreError, SweepInterrupted

INTERRUPTED = 130

# Each section of the help is one module of `commands`.
SECTIONS = {
    "data": {
        "example": "Write the bundled example table.",
        "inspect": "Show how a file is read. Trains nothing.",
    },
    "sweeps": {
        "run": "Sweep here and now.",
        "submit": "Queue a sweep for workers, and return.",
        "wait": "Follow a sweep to its end.",
        "resume": "Go on with a sweep, or extend a finished one.",
        "cancel": "Stop a sweep, keeping its finished fits.",
        "delete": "Remove a sweep and its data.",
    },
    "results": {
        "list": "List the sweeps.",
        "show": "Show a sweep's answer.",
        "trials": "List a sweep's trials, best first.",
        "report": "Write a sweep's findings as one HTML file.",
    },
    "models": {
        "predict": "Predict new rows.",
        "export": "Write a model as a file.",
    },
    "service": {
        "serve": "Serve the HTTP API and the web page.",
        "worker": "Train queued sweeps.",
        "workers": "List the live workers.",
        "migrate": "Create or upgrade the database.",
    },
}
_SECTION_OF = {name: section for section, names in SECTIONS.items() for name in names}
_SECRETS = ("LAYERSWEEP_DATABASE_URL", "LAYERSWEEP_BROKER_URL", "LAYERSWEEP_TOKEN")


class _Program(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_SECTION_OF)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _SECTION_OF:
            if ctx.resilient_parsing:
                return None
            raise click.NoSuchCommand(cmd_name, possibilities=_SECTION_OF, ctx=ctx)
        module = import_module(f"layersweep.cli.commands.{_SECTION_OF[cmd_name]}")
        command: click.Command = getattr(module, f"{cmd_name}_command")
        return command

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        width = max(map(len, _SECTION_OF))
        for section, summaries in SECTIONS.items():
            with formatter.section(section.capitalize()):
                formatter.write_dl([(name.ljust(width), text) for name, text in summaries.items()])

    def invoke(self, ctx: click.Context) -> Any:
        with _plain_errors():
            _read_secret_files()
            return super().invoke(ctx)


@click.group(
    "layersweep",
    cls=_Program,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    epilog="""\b
To try it:
  layersweep example
  layersweep run breast-cancer.csv --target diagnosis""",
)
@click.version_option(package_name="layersweep", message="%(prog)s %(version)s")
def program() -> None:
    """Find how many hidden layers a multilayer perceptron needs, and how wide."""


def main() -> None:
    for stream in sys.stdout, sys.stderr:  # Not every terminal can show every label.
        if hasattr(stream, "reconfigure"):
            stream.reconfigure(errors="replace")
    # Imports make many objects that never die. Searching them for cycles, as they are made and
    # again at exit, would take a fifth of a short command's time.
    atexit.register(gc.freeze)
    if sys.argv[1:2] not in (["serve"], ["worker"]):
        gc.set_threshold(100_000)
    sys.unraisablehook = _honour_lost_interrupt
    program(prog_name="layersweep")


def _honour_lost_interrupt(unraisable: "sys.UnraisableHookArgs") -> None:
    """Python drops a Ctrl-C that lands in a callback from C, of which the compiler makes many."""
    if unraisable.exc_type is KeyboardInterrupt:
        note("Stopped.")
        os._exit(INTERRUPTED)
    sys.__unraisablehook__(unraisable)


@contextmanager
def _plain_errors() -> Iterator[None]:
    try:
        yield
    except (InputError, MissingExtraError) as error:
        fail(f"Error: {error}", MISTAKE)
    except SweepInterrupted as stop:
        fail(f"Stopped. To go on from here: layersweep resume {stop.sweep_id}", INTERRUPTED)
    except KeyboardInterrupt:
        fail("Stopped.", INTERRUPTED)
    except BrokenPipeError:
        raise  # Click ends quietly when the reader has gone.
    except (StoreError, ServiceError, OSError) as error:
        fail(f"Error: {error}", TROUBLE)
    except MemoryError:
        fail("Error: The memory ran out. Use fewer rows, columns or units.", TROUBLE)


def _read_secret_files() -> None:
    """NAME_FILE may stand in for NAME, which keeps a secret out of a container's settings."""
    for name in _SECRETS:
        if (path := os.environ.get(f"{name}_FILE")) and not os.environ.get(name):
            os.environ[name] = Path(path).read_text().strip()
