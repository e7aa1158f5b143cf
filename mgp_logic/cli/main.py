"""The `mgp` command: finds its subcommands, and turns bad input into one message and exit status 2."""

import contextlib
import gc
import io
import os
import pkgutil
import sys
import warnings
from collections.abc import Iterator, Sequence
from typing import TextIO

import click

from mgp_logic.cli import commands
from mgp_logic.errors import MgpError
from mgp_logic.files import command_scope
from mgp_logic.interrupts import INTERRUPTED_STATUS, exiting_on_interrupt
from mgp_logic.registry import Part, domains, load

_REFUSED_STATUS = 2


def _commands() -> Iterator[tuple[str, Part]]:
    for module in pkgutil.iter_modules(commands.__path__):
        yield module.name, f"{commands.__name__}.{module.name}:command"
    for domain in domains():
        yield from domain.commands.items()


class _Commands(click.Group):
    def list_commands(self, ctx: click.Context) -> list[str]:
        return sorted(dict(_commands()))

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return next((load(part) for name, part in _commands() if name == cmd_name), None)


@click.group("mgp", cls=_Commands, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(package_name="mgp-logic")
def mgp() -> None:
    """Meta-Genetic Programming: small formulas and short proofs, from operators that evolve."""


def _run_command(arguments: Sequence[str] | None) -> int:
    try:
        return mgp.main(arguments, prog_name="mgp", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        _tell(error.format_message())
    except click.ClickException as error:
        _tell(f"mgp: error: {error.format_message()}")
    except MgpError as error:
        _tell(f"mgp: error: {error}")
    except (click.Abort, KeyboardInterrupt):
        return INTERRUPTED_STATUS
    return _REFUSED_STATUS


def _write(stream: TextIO | None, text: str) -> OSError | None:
    """Write what the stream's encoding can hold, with escapes for the rest, and return any failure."""
    if stream is None or not text:
        return None
    try:
        encoding = stream.encoding or "utf-8"
        stream.write(text.encode(encoding, "backslashreplace").decode(encoding))
        stream.flush()
    except OSError as error:
        # Python would try again on its way out, and report that too.
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        return error
    return None


def _tell(message: str) -> None:
    _write(sys.stderr, message + "\n")


def main(arguments: Sequence[str] | None = None) -> None:
    """Run a subcommand. What it prints is held until it ends, so that no screen or pipe can cost it a file."""
    # Imports make many objects and no garbage, and looking for some would take a tenth of a short run.
    gc.set_threshold(200_000)
    warnings.formatwarning = lambda message, *_, **__: f"mgp: warning: {message}\n"
    sys.stderr = sys.stderr or io.StringIO()
    printed = io.StringIO()
    try:
        with exiting_on_interrupt(), command_scope(), contextlib.redirect_stdout(printed):
            status = _run_command(arguments)
    finally:
        failure = _write(sys.stdout, printed.getvalue())
    # A reader such as `head` closes the pipe when it has had enough.
    if failure and not isinstance(failure, BrokenPipeError):
        _tell(f"mgp: error: cannot print the result ({failure.strerror}); send it elsewhere")
        status = _REFUSED_STATUS
    gc.freeze()
    sys.exit(status)
