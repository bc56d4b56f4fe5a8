"""`backups` as text and as JSON."""

from __future__ import annotations

import os
from datetime import datetime

from ..commands.backups import Backup, Inventory
from ..values import Record, timestamp
from ..words import count, file_size
from .escape import path_text, readable
from .terminal import Terminal


def backups_document(inventory: Inventory) -> Record:
    return {
        "version": 1,
        "backups": [_entry(backup) | {"kept_because": backup.kept_because or None} for backup in inventory.backups],
        "removed": [_entry(backup) for backup in inventory.removed],
    }


def _entry(backup: Backup) -> Record:
    return {
        "path": readable(backup.path),
        "of": readable(backup.of),
        "size": backup.size,
        "time": timestamp(backup.time),
    }


def print_backups(inventory: Inventory) -> None:
    out = Terminal()
    by_file: dict[str, list[Backup]] = {}
    for backup in inventory.backups:
        by_file.setdefault(backup.of, []).append(backup)
    for file, backups in by_file.items():
        out.line((path_text(file), "bold"), ("" if os.path.exists(file) else " (gone)", "yellow"))
        for backup in backups:
            out.line(f"  {_when(backup)}  {file_size(backup.size):>9}  {path_text(os.path.basename(backup.path))}")
    out.line(f"{_total(inventory.backups)}." if by_file else "No backup found.")


def print_pruned(inventory: Inventory, dry_run: bool) -> None:
    out = Terminal()
    verb = "Would remove" if dry_run else "Removed"
    for backup in inventory.removed:
        out.line(f"{verb} {path_text(backup.path)}")
    for backup in inventory.backups:
        if backup.kept_because:
            out.line(("Kept", "yellow"), f" {path_text(backup.path)}: {backup.kept_because}")
    out.line(f"{verb} {_total(list(inventory.removed))}. Left: {_total(inventory.backups)}.")


def _when(backup: Backup) -> str:
    return f"{datetime.fromtimestamp(backup.time):%Y-%m-%d %H:%M}"


def _total(backups: list[Backup]) -> str:
    size = f" ({file_size(sum(backup.size for backup in backups))})" if backups else ""
    return count(len(backups), "backup") + size
