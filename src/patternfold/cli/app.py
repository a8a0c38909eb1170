"""The `patternfold` command: its subcommands, and how errors end it."""

import atexit
import gc
import io
import sys
from importlib import import_module
from typing import Annotated

import typer

from patternfold import __version__
from patternfold.cli.output import claimed_folders, outlasting_reader
from patternfold.core.errors import InputError, describe_os_error
from patternfold.core.progress import expect_compiling

# Each module holds a function of its own name, and imports the library only inside it, so --help is quick.
COMMANDS: tuple[str, ...] = (
    "discover",
    "mine",
    "dimension",
    "submatrix",
    "similar",
    "project",
    "compare",
    "recommend",
    "inspect",
    "export",
    "report",
    "demo",
    "compile",
)

app = typer.Typer(
    add_completion=False,
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110},
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"patternfold {__version__}")
        raise typer.Exit


@app.callback()
def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Find the clusters that distance misses. Start with: patternfold discover FILE"""


for _name in COMMANDS:
    _command = getattr(import_module(f"patternfold.cli.{_name}"), _name)
    app.command(_name, short_help=_command.__doc__.splitlines()[0])(_command)


def main() -> None:
    # Collecting among the objects that Numba's imports make would take a quarter of a short run.
    gc.set_threshold(500_000)
    atexit.register(gc.freeze)
    expect_compiling()
    sys.stdout, sys.stderr = map(outlasting_reader, (sys.stdout, sys.stderr))
    if isinstance(sys.stdout, io.TextIOWrapper):  # An id may hold what the terminal's encoding lacks.
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with claimed_folders:
            app()
    except InputError as error:
        _fail(str(error))
    except OSError as error:
        _fail(describe_os_error(error))
    except MemoryError:
        _fail("out of memory; try fewer rows or columns, or stricter thresholds")


def _fail(message: str) -> None:
    print(f"error: {message}", file=sys.stderr)
    sys.exit(2)
