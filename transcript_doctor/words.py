"""Phrases that checks and reports share."""

from __future__ import annotations

from .core.entry import Severity


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def cut_off(messages: int) -> str:
    return f"{count(messages, 'message')} {'is' if messages == 1 else 'are'} cut off"


def error_if(harmful: object) -> Severity:
    return "error" if harmful else "warning"
