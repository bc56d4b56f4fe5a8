"""A file or folder whose name is not UTF-8 must not stop a JSON report."""

import os
import sys

import pytest
from homes import chat, save
from support import report, write

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux allows a name that is not Unicode")


def test_a_project_folder():
    os.mkdir(b"caf\xe9")
    path = save(chat(), project=os.path.abspath("caf\ufffd"))  # The client records the name like this.
    assert [each["project"] for each in report("list")["sessions"]] == [os.path.abspath("caf\\xe9")]
    assert len(report("export", path)["messages"]) == 4


def test_a_subagents_file():
    path = save(chat())
    write(path.with_suffix("") / os.fsdecode(b"subagents/agent-\xe9.jsonl"), path.read_bytes())
    assert report("export", path, "--subagents")["messages"][-1]["subagent"] == "agent-\\xe9"
