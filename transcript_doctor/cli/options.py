"""Arguments and options that several commands take, and their completion."""

from __future__ import annotations

import os
import re
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, TypeVar

import click

from .. import catalog
from ..checking import config
from ..report.escape import plain
from ..storage.side_files import names_in

if TYPE_CHECKING:
    from click.shell_completion import CompletionItem

Callback = TypeVar("Callback", bound=Callable[..., Any])

PATH = click.Path(readable=False)
CLIENT_HELP = "Judge by this release of the client alone."
SESSION_HELP = (
    "SESSION is a path, a session id, the beginning of one, or words that `list` would find. "
    "Left out, it is the session that this command was started from, or else the newest one of this folder."
)

_MAX_COMPLETIONS = 50


def complete_rule(_ctx: click.Context, _param: click.Parameter, prefix: str) -> list[str]:
    return [id for id in catalog.rule_ids() if id.startswith(prefix)]


def complete_session(_ctx: click.Context, _param: click.Parameter, prefix: str) -> list[CompletionItem]:
    """Offer ids with their titles. Shells cannot mix them with files, so files are offered only if no id fits."""
    from click.shell_completion import CompletionItem

    from ..sessions.resolve import Resolver

    is_path = os.sep in prefix or (prefix and any(name.startswith(prefix) for name in names_in(".")))
    found = [] if is_path else [each for each in Resolver().sessions if each.id.startswith(prefix)]
    found = [each for each in found if re.fullmatch(r"[\w.-]+", each.id)][:_MAX_COMPLETIONS]
    return [CompletionItem(each.id, help=plain(each.title)) for each in found] or [CompletionItem(prefix, type="file")]


def split_rules(_ctx: click.Context, _param: click.Parameter, values: Sequence[str]) -> list[str]:
    return [rule.strip() for value in values for rule in value.split(",")]


def format_option(*choices: str, help: str = "For people or for programs.") -> Callable[[Callback], Callback]:
    return click.option("--format", type=click.Choice(choices), default=choices[0], help=help)


def examples(*lines: str) -> str:
    return "\b\nExamples:\n" + "".join(f"  transcript-doctor {line}\n" for line in lines)


def _token_count(_ctx: click.Context, _param: click.Parameter, value: str | None) -> int | None:
    if value is None:
        return None
    found = re.fullmatch(r"([0-9]{1,12}(?:\.[0-9]{1,6}(?=[km]))?)([km]?)", value.strip().lower())
    if not found or not (tokens := round(float(found[1]) * {"": 1, "k": 1000, "m": 1_000_000}[found[2]])):
        raise click.BadParameter(f"{value!r} is not a number of tokens, such as 50k or 20000")
    return tokens


text_only_option = click.option(
    "--text-only",
    is_flag=True,
    help="Keep only prompts, replies and summaries, with a line for each tool call.",
)
fit_option = click.option(
    "--fit",
    metavar="TOKENS",
    callback=_token_count,
    help="Fit this many tokens, such as 50k. Gives up media, then old tool output, then the oldest turns.",
)
client_option = click.option("--client", metavar="VERSION", help=CLIENT_HELP)
no_cache_option = click.option("--no-cache", is_flag=True, help="Neither use nor store the results of earlier runs.")
session_argument = click.argument("name", metavar="[SESSION]", required=False, shell_complete=complete_session)
key_option = click.option("--session", "key", metavar="ID", help="Pick this session, if SESSION is a database.")


def project_settings(client: str | None) -> config.Settings:
    """The settings of the nearest `pyproject.toml`, with the release that `--client` names."""
    return config.load(None).with_flags([], [], None, client)
