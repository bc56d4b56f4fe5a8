"""Measure whole processes against their baselines, in alternation, and print median ratios. Unix only."""

from __future__ import annotations

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import median
from typing import NamedTuple
from uuid import UUID

import generate
import opencode_database

from transcript_doctor.storage.status import SETTLING_SECONDS
from transcript_doctor.system.folders import CACHE_VARIABLE

Command = Sequence[str | Path]

MB = 1_000_000
DOCTOR = [str(Path(sys.executable).with_name("transcript-doctor"))]
LOOP = [
    sys.executable,
    "-c",
    "import orjson, sys\nfor path in sys.argv[1:]:\n"
    "    with open(path, 'rb', buffering=1 << 20) as file:\n        for line in file: orjson.loads(line)",
]


class Cost(NamedTuple):
    wall: float
    cpu: float
    megabytes: float


class Bench:
    def __init__(self, folder: Path, rounds: int) -> None:
        self.folder, self.rounds = folder, rounds

    def once(self, command: Command) -> Cost:
        started = time.perf_counter()
        env = {"PATH": os.environ["PATH"], "HOME": str(self.folder), CACHE_VARIABLE: str(self.folder / "cache")}
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, cwd=self.folder, env=env) as process:
            _, status, usage = os.wait4(process.pid, 0)
        if os.waitstatus_to_exitcode(status) not in (0, 1):
            sys.exit(f"{command[:3]} failed")
        peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024) / MB
        return Cost(time.perf_counter() - started, usage.ru_utime + usage.ru_stime, peak)

    def compare(self, name: str, ours: Command, base: Command, by: str, reset: Callable[[], object] = str) -> None:
        pairs = []
        for _ in range(self.rounds):
            reset()
            pairs.append((self.once(base), self.once(ours)))
        ratio = median(getattr(cost, by) / getattr(baseline, by) for baseline, cost in pairs)
        before, after = (median(getattr(pair[side], by) for pair in pairs) for side in (0, 1))
        peak = max(cost.megabytes for _, cost in pairs)
        print(f"{name:<48} {ratio:5.2f}x {by:<4} ({after:6.2f} s against {before:5.2f} s) {peak:6.0f} MB", flush=True)

    def file(self, name: str, size: int, broken: bool = False) -> Path:
        generate.healthy(self.folder / name, size, broken=broken)
        return self.folder / name

    def large(self) -> None:
        path, tenth = self.file("large.jsonl", 200 * MB), self.file("tenth.jsonl", 20 * MB)
        self.compare("scan 200 MB, against the loop", [*DOCTOR, "scan", path], [*LOOP, path], "cpu")
        if shutil.which("jq"):
            self.compare("scan 200 MB, against jq", [*DOCTOR, "scan", path], ["jq", "-c", ".uuid", path], "cpu")
        self.compare("scan 200 MB, against 20 MB", [*DOCTOR, "scan", path], [*DOCTOR, "scan", tenth], "cpu")

    def repair(self) -> None:
        broken, copy = self.file("broken.jsonl", 200 * MB, broken=True), self.folder / "copy.jsonl"

        def reset() -> None:
            for old in self.folder.glob("copy.jsonl*"):
                old.unlink()
            shutil.copyfile(broken, copy)

        self.compare("repair 200 MB, against the loop", [*DOCTOR, "repair", copy], [*LOOP, copy], "cpu", reset)

    def rescue(self) -> None:
        broken = self.file("broken.jsonl", 200 * MB, broken=True)

        def reset() -> None:
            for rescued in self.folder.glob("*-*.jsonl"):
                rescued.unlink()

        self.compare("rescue 200 MB, against the loop", [*DOCTOR, "rescue", broken], [*LOOP, broken], "cpu", reset)

    def redact(self) -> None:
        path = self.file("s.jsonl", 50 * MB)
        self.compare("redact 50 MB, against the loop", [*DOCTOR, "redact", path], [*LOOP, path], "wall")

    def sessions(self, number: int) -> Command:
        """Put that many sessions of 1.5 MB where Claude Code keeps them, and return the loop over them."""
        (folder := self.folder / ".claude/projects/-home-dev-shop").mkdir(parents=True)
        paths = [folder / f"{UUID(int=seed)}.jsonl" for seed in range(number)]
        for seed, path in enumerate(paths):
            generate.healthy(path, 1_500_000, seed)
        time.sleep(SETTLING_SECONDS)  # The results for files that have only just changed are not cached.
        return [*LOOP, *paths]

    def empty_cache(self) -> None:
        shutil.rmtree(self.folder / "cache", ignore_errors=True)

    def listing(self) -> None:
        loop, table, cold = self.sessions(200), [*DOCTOR, "list"], self.empty_cache
        self.compare("list 200 files of 1.5 MB, with an empty cache", table, loop, "wall", cold)
        self.compare("the same, once they are cached", table, loop, "wall")
        self.compare("the same, for rare words", [*table, "zebra crossing"], loop, "wall", cold)
        self.compare("the same, for common words and a rare one", [*table, "return the zoo"], loop, "wall", cold)

    def cached(self) -> None:
        loop, scan, table, cold = self.sessions(400), [*DOCTOR, "scan"], [*DOCTOR, "list"], self.empty_cache
        self.compare("a first scan of 400 files, against --no-cache", scan, [*scan, "--no-cache"], "wall", cold)
        self.compare("a second scan of 400 files, against the loop", scan, loop, "wall")
        self.once(table)
        self.compare("list them once cached, against the loop", table, loop, "wall")
        self.compare("the same, as JSON with every title and note", [*table, "--format", "json"], loop, "wall")

    def hook(self) -> None:
        path = self.file("s.jsonl", 20 * MB)
        event = json.dumps({"hook_event_name": "SessionStart", "source": "resume", "transcript_path": str(path)})
        hook = ["sh", "-c", 'echo "$1" | "$0" hook', *DOCTOR, event]
        self.compare("hook on 20 MB, against its scan", hook, [*DOCTOR, "scan", path], "cpu")

    def many(self) -> None:
        (folder := self.folder / "many").mkdir()
        paths = [folder / f"{seed}.jsonl" for seed in range(2000)]
        for seed, path in enumerate(paths):
            generate.healthy(path, 78_000, seed)
        self.compare("scan 2,000 files of 80 KB, against the loop", [*DOCTOR, "scan", folder], [*LOOP, *paths], "wall")

    def small(self) -> None:
        imports = [sys.executable, "-c", "import click, orjson"]
        self.compare(
            "scan a small file, against two imports", [*DOCTOR, "scan", self.file("s.jsonl", 78_000)], imports, "wall"
        )

    def shapes(self) -> None:
        whole, tenth = self.folder / "whole.jsonl", self.folder / "tenth.jsonl"
        for name, (rows, number) in generate.SHAPES.items():
            generate.shape(whole, rows, number)
            generate.shape(tenth, rows, number // 10)
            self.compare(f"{name}, against a tenth", [*DOCTOR, "scan", whole], [*DOCTOR, "scan", tenth], "cpu")

    def huge(self) -> None:
        path = self.file("huge.jsonl", 2000 * MB, broken=True)
        for verb in ("scan", "repair"):
            cost = self.once([*DOCTOR, verb, path])
            print(f"{verb} 2 GB: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB", flush=True)

    def database(self) -> None:
        """An OpenCode database of 2,000 sessions, with 2 GB of events and with none."""
        commands = {}
        for name in ("small", "large"):
            opencode_database.write(path := self.folder / name / "opencode/opencode.db", 2000)
            commands[name] = ["env", f"XDG_DATA_HOME={self.folder / name}", *DOCTOR]
        opencode_database.add_events(path, 2000 * MB)
        print(f"the database has {path.stat().st_size / MB:,.0f} MB", flush=True)
        for words in (["list", "--no-cache"], ["show", opencode_database.session_id(1000)]):
            large, small = ([*commands[name], *words] for name in ("large", "small"))
            self.compare(f"{words[0]}, against the database without events", large, small, "wall")

    def rollout(self) -> None:
        path = generate.compacted_rollout(self.folder, 250)
        loop = self.once([*LOOP, path])
        print(f"a Codex rollout of {path.stat().st_size / MB:,.0f} MB; the loop takes {loop.cpu:.1f} s of CPU")
        for command in (["list", "--in"], ["scan"], ["show"], ["rescue"]):
            cost = self.once([*DOCTOR, *command, path])
            print(f"  {command[0]}: {cost.wall:.1f} s, {cost.cpu:.1f} s of CPU, {cost.megabytes:.0f} MB", flush=True)
        (rescued,) = set(self.folder.glob("rollout-*")) - {path}
        print(f"  the rescued rollout has {rescued.stat().st_size / MB:.1f} MB")


def main() -> None:
    usual = ["large", "many", "repair", "rescue", "redact", "listing", "cached", "hook", "small", "shapes"]
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "parts", nargs="*", default=usual, metavar="PART", help=f"{', '.join(usual)}, huge, rollout or database"
    )
    parser.add_argument("--rounds", type=int, default=7)
    arguments = parser.parse_args()
    if unknown := set(arguments.parts) - {*usual, "huge", "rollout", "database"}:
        parser.error(f"no such part: {', '.join(unknown)}")
    for part in arguments.parts:
        with tempfile.TemporaryDirectory() as folder:
            getattr(Bench(Path(folder), arguments.rounds), part)()


if __name__ == "__main__":
    main()
