"""The `mgp` command: finds its subcommands, and turns bad input into one message and exit status 2."""

import gc
import os
import pkgutil
import signal
import sys
import warnings
from collections.abc import Iterator

import click

from mgp_logic.cli import commands
from mgp_logic.errors import InputError
from mgp_logic.registry import Part, domains, load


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


def _interrupt(*_: object) -> None:
    """An exception inside the compiler can come out as any other, and there is nothing yet to lose."""
    kernels = sys.modules.get("mgp_logic.compiled.kernel")
    if kernels and kernels.is_compiling():
        os._exit(130)
    raise KeyboardInterrupt


def main() -> None:
    signal.signal(signal.SIGINT, _interrupt)
    # Imports make many objects and no garbage, and looking for some would take a tenth of a short run.
    gc.set_threshold(200_000)
    warnings.formatwarning = lambda message, *_, **__: f"mgp: warning: {message}\n"
    try:
        status = mgp.main(prog_name="mgp", standalone_mode=False)
    except click.exceptions.NoArgsIsHelpError as error:
        error.show()
        status = 2
    except (InputError, click.ClickException) as error:
        message = error.format_message() if isinstance(error, click.ClickException) else error
        click.echo(f"mgp: error: {message}", err=True)
        status = 2
    except click.Abort:
        status = 130
    gc.freeze()
    sys.exit(status)
