"""Start-up is most of a small scan, so what a scan may import is listed here. See docs/speed.md."""

import json
import re
import subprocess
import sys
from fnmatch import fnmatchcase

import pytest
from homes import chat, save
from support import CASES, FIXTURES, PLAIN, write

from transcript_doctor import patterns, registry
from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.lint.checks import CHECKS
from transcript_doctor.sessions.open import sessions_in
from transcript_doctor.storage.source import open_source

# Our modules that the scan of a healthy file of Claude Code may import, by package. Each costs 0.1 to 1 ms.
# Before you add one, see whether only a damaged file or another command needs it.
PLAIN_SCAN = {
    "": "catalog collector errors observations patterns registry values words",
    "adapter": "abilities agent apis authorship databases detector editor folder_names gaps home loader reading"
    " requests shrinking stores versions writer",
    "agents.*": "detect rows",
    "agents.claude_code": "agent api_errors authors behaviours clients compaction_rules content_rules context editor"
    " flags home kept loader outgoing parts projects queue reader reasons remnants requests resume rules session"
    " shapes skimming slash_commands subagents symptom_rules tips views writer",
    "agents.opencode": "places",
    "analysis": "accounting branches graph loss",
    "analysis.history": "breaks copies doubts evidence forks pauses retries trail",
    "checking": "batches config results runs scan_run scanning workers",
    "cli": "help job options program scan",
    "commands": "scan",
    "conversation": "inserts previews records summaries",
    "core": "blocks chains entry fix session",
    "lint": "accounting branches checks engine files lines links records rule separators shared stranded tips",
    "lint.request": "breaches causes checks pairing view",
    "report": "escape file_text keep names terminal text",
    "sessions": "discover expiry identify open stores unchecked",
    "storage": "backups lines listing packing remains remembering row_arrays salvage sample settings side_files"
    " source splice spool status stranded",
    "system": "console files folders paths processes shell windows",
}
SLOW_STANDARD_MODULES = {"difflib", "hashlib", "multiprocessing", "pathlib", "shutil", "socket", "sqlite3", "string"}
SLOW_STANDARD_MODULES |= {"subprocess", "tempfile", "textwrap", "tomllib", "urllib"}

RUN_AND_LIST_IMPORTS = """
import click, json, orjson, sys
before = set(sys.modules)
from transcript_doctor.cli import main
assert not main(sys.argv[1:], standalone_mode=False)
print(json.dumps([name for name in set(sys.modules) - before if not hasattr(sys.modules[name], "__path__")
                  or not name.startswith("transcript_doctor")]))
"""


def imported_by(*args):
    """Our modules, without the packages that hold them, and the top-level names of all other modules."""
    done = subprocess.run([sys.executable, "-c", RUN_AND_LIST_IMPORTS, *args], capture_output=True, check=True)
    names = [name.partition(".") for name in json.loads(done.stdout.splitlines()[-1])]
    ours = {rest for top, _, rest in names if top == "transcript_doctor"}
    return ours, {top for top, _, _ in names} - {"transcript_doctor"}


def is_listed(module):
    package, _, name = module.rpartition(".")
    return any(fnmatchcase(package, glob) and name in names.split() for glob, names in PLAIN_SCAN.items())


def test_a_plain_scan_imports_only_what_is_listed():
    ours, others = imported_by("scan", write("s.jsonl", PLAIN).name)
    assert "agents.claude_code.reader" in ours
    assert sorted(module for module in ours if not is_listed(module)) == []
    assert others - sys.stdlib_module_names <= {"xxhash", "colorama"}  # click needs colorama on Windows.
    assert not others & SLOW_STANDARD_MODULES


def test_a_scan_that_the_cache_answers_imports_no_reader_and_no_rule():
    save(chat())
    settled = "from transcript_doctor.storage import status; status.SETTLING_SECONDS = 0\n"
    subprocess.run([sys.executable, "-c", settled + RUN_AND_LIST_IMPORTS, "scan"], capture_output=True, check=True)
    ours, _ = imported_by("scan")
    assert "checking.cached" in ours
    assert sorted(module for module in ours if re.match(r"analysis|lint|planning|agents\.\w+\.agent", module)) == []


def test_a_lazy_pattern_is_compiled_only_when_it_is_used():
    broken = patterns.lazy_pattern("(")
    assert broken.pattern == "(" and not hasattr(broken, "__isabstractmethod__")
    with pytest.raises(re.error):
        broken.match("")
    assert patterns.lazy_pattern("a+", re.IGNORECASE).fullmatch("aA")


def test_a_check_that_its_condition_skips_would_have_found_nothing():
    checks = [check for check in (*CHECKS, *registry.agent_for("claude-code").checks) if check.only_if]
    cases = [case for case in CASES if case.expected["format"] == "claude-code"]
    skipped = set()
    for path in [FIXTURES / "healthy/plain.jsonl", *(case.copy(str(at)) for at, case in enumerate(cases[::3]))]:
        with open_source(str(path)) as source:
            for session in sessions_in(str(path), source):
                analysis = Analysis(session)
                for check in (check for check in checks if not check.only_if(analysis)):
                    assert list(check(session, analysis)) == [], (path, check.rule.id)
                    skipped.add(check)
    assert skipped == set(checks)
