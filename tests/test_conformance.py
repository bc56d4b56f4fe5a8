"""The conformance command, with a stand-in program in place of an installed client."""

import json
import re

import conformance
import pytest
from click.testing import CliRunner
from stand_ins import StandIn, messages_of, turn
from support import PLAIN, ROOT

MESSAGES = messages_of(map(json.loads, PLAIN.splitlines()))


@pytest.mark.parametrize(
    ("requests", "fixture", "code", "words"),
    [
        ([turn(*MESSAGES)], "plain", 0, "Claude Code 2.1.358: 1 as modelled, 0 not"),
        ([turn(*MESSAGES[2:])], "plain", 1, "DIFFERS healthy/plain.jsonl\n  Only our model loads lines 1-2."),
        ([], "metadata-only", 1, "it sent a request for 0"),
    ],
    ids=["agrees", "differs", "never-answers"],
)
def test_it_passes_only_a_client_that_answers_as_modelled(requests, fixture, code, words):
    arguments = ["claude-code", "--program", str(StandIn(*requests).path), "--only", f"healthy/{fixture}.jsonl"]
    result = CliRunner().invoke(conformance.main, arguments, catch_exceptions=False)
    assert result.exit_code == code and words in result.output


def test_the_workflow_runs_every_supported_agent_but_pi():
    workflow = (ROOT / ".github/workflows/conformance.yml").read_text("utf-8")
    assert set(re.search(r"agent: \[(.*)\]", workflow)[1].split(", ")) == set(conformance.SUPPORTED) - {"pi"}
