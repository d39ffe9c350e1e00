"""The `banditctl` command."""

import atexit
import gc
import logging
import os
import sys
from typing import Annotated

import typer

from banditctl import __version__
from banditctl.cli import conduct, figures, housekeeping, recommend, sweeps, trial
from banditctl.cli.log_options import GroupedCommand
from banditctl.cli.terminal import say
from banditctl.errors import BanditctlError, InputError
from banditctl.system.allocator import collect_seldom

app = typer.Typer(
    no_args_is_help=True, add_completion=False, rich_markup_mode=None, pretty_exceptions_enable=False
)
cache = typer.Typer(no_args_is_help=True, help="Show or empty the cache. BANDITCTL_CACHE sets its folder.")
for command in (
    sweeps.sweep,
    figures.plot,
    sweeps.precompute,
    trial.trial,
    recommend.recommend,
    conduct.analyse,
    housekeeping.init,
    figures.illustrate,
    housekeeping.schema,
):
    app.command(cls=GroupedCommand)(command)
cache.command("list")(housekeeping.cache_list)
cache.command("clear")(housekeeping.cache_clear)
app.add_typer(cache, name="cache")


def _print_version(asked: bool) -> None:
    if asked:
        print(f"banditctl {__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Bernoulli bandits whose outcomes arrive late."""


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        say(record.getMessage())


def main() -> None:
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")  # --workers bounds every CPU, and no BLAS is needed
    os.environ.pop("MPLBACKEND", None)  # figures only go to files, and a notebook's backend may be missing
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    collect_seldom()
    atexit.register(gc.freeze)
    logger = logging.getLogger("banditctl")
    logger.addHandler(_Messages())
    logger.setLevel(logging.INFO)
    try:
        app()
    except BanditctlError as error:
        say(f"Error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
    except (FileExistsError, NotADirectoryError, IsADirectoryError, PermissionError) as error:
        say(f"Error: cannot use {error.filename}: {error.strerror}")
        sys.exit(2)
    except (OSError, MemoryError) as error:
        say(f"Error: {str(error) or 'out of memory'}. Finished work is saved: run the same command to go on")
        sys.exit(1)
