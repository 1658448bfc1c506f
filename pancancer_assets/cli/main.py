"""The `pancancer` command. Each command imports what it needs only when it is called."""

import re
import sys
import traceback

import typer

from pancancer_assets.cli.check import check
from pancancer_assets.cli.init import init
from pancancer_assets.cli.predict import predict
from pancancer_assets.cli.run import demo, run
from pancancer_assets.cli.sql import sql
from pancancer_assets.cli.ui import ui
from pancancer_assets.cli.upkeep import clean, status
from pancancer_assets.cli.workers import stack, worker
from pancancer_assets.errors import InputError, RunError

# As the system, SQLite and DuckDB word it. Each library raises its own kind of error.
_DISK_FULL = re.compile("No space left on device|Disk quota exceeded|database or disk is full|disk I/O error")

app = typer.Typer(
    help="What tumour profiles say about outcome across cancer types. Start with `pancancer demo`.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for command in (demo, init, check, run, ui, sql, predict, status, clean, stack, worker):
    app.command()(command)


def main() -> None:
    """Exits with 2 for bad input, and with 1 for a failed run."""
    try:
        app()
    except InputError as error:
        _exit(2, str(error))
    except RunError as error:
        _exit(1, str(error))
    except PermissionError as error:
        _exit(1, f"{error.filename}: {error.strerror}. Choose another place, or change its permissions.")
    except Exception as error:
        if not _DISK_FULL.search("".join(traceback.format_exception(error))):
            raise
        _exit(1, "the disk is full or failing. Finished work is kept: free some space and run again.")


def _exit(status: int, message: str) -> None:
    print(f"Error: {message}", file=sys.stderr)
    sys.exit(status)
