"""Options that `--help` lists under a heading of their own, so that the everyday ones stand out."""

from __future__ import annotations

from typing import Any

import click

USUAL, RULES, AUTOMATION = "Options", "Which rules apply", "For scripts and CI"


class GroupedOption(click.Option):
    def __init__(self, *args: Any, heading: str, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.heading = heading


def write_options(command: click.Command, ctx: click.Context, formatter: click.HelpFormatter) -> None:
    sections: dict[str, list[tuple[str, str]]] = {USUAL: [], RULES: [], AUTOMATION: []}
    for parameter in command.get_params(ctx):
        if isinstance(parameter, click.Option) and (record := parameter.get_help_record(ctx)):
            sections[parameter.heading if isinstance(parameter, GroupedOption) else USUAL].append(record)
    for heading, records in sections.items():
        if records:
            with formatter.section(heading):
                formatter.write_dl(records)
