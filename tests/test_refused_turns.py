"""Failed requests: which ones are laid to the session, for every agent that records them."""

import json
from pathlib import Path

import pytest
import rollouts
from failures import AGENTS, LOG, Claude, Codex, Copilot, Gemini, Pi, Qwen, failing, follow_advice, rules, with_text
from support import FIXTURES, posix_only, report, run, write

from transcript_doctor.adapter.requests import FailedRequest
from transcript_doctor.lint.request.causes import Cause, cause_of

REFUSED = ["warning refused-turns"]
ERRORS = {
    Cause.CONTENT: [
        "400 Provider returned error",
        "API Error: 400 messages.3.content.0: unexpected text 'my credit balance'",
        '{"error": {"type": "invalid_request_error", "message": "no"}}',
        'API returned error: 400 - {"error": {"message": "no"}}',
        '[API Error: {"error":{"code":400,"message":"Please ensure that turns alternate"}}]',
        "400 Image input for this model is not supported",
        "Failed to generate content: Request contains an invalid argument.",
        "The reply that holds a tool call lacks reasoning_content",
    ],
    Cause.SIZE: [
        "Prompt is too long",
        "413 <html>nginx</html>",
        "400 input length and `max_tokens` exceed context limit: 198000 + 32000 > 200000",
        "400 The input token count (1200000) exceeds the maximum number of tokens allowed (1048576).",
        "Codex ran out of room in the model's context window.",
        "Error running remote compact task: timeout waiting for child process to exit",
    ],
    Cause.DROPPED: [
        "Connection dropped (ECONNRESET).",
        "stream disconnected before completion",
        "500 Internal error",
        "<html>No</html>",
    ],
    Cause.POLICY: ["API Error: this request appears to violate our Usage Policy", "400 blocked by content filtering"],
    Cause.MODEL: [
        "400 unknown model large-1",
        "404 The model `large-1` does not exist or you do not have access to it.",
        "400 The 'large-1' model is not supported with this account.",
        '404 {"type":"not_found_error","message":"model: large-1"}',
    ],
    None: [
        "400 Your credit balance is too low",
        "429 Request too large for your limit of tokens per minute",
        "401 invalid_request_error: Incorrect key",
        "400 API key not valid.",
        "Please run /login · API Error: 403 Request not allowed",
        "You've hit your usage limit.",
        "529 Overloaded",
        "Unable to connect to API (ENOTFOUND)",
        "400 tools.12.custom.input_schema: JSON schema is invalid",
        "400 Unsupported parameter: 'temperature'",
        "400 The value of the enable_thinking parameter is restricted to True.",
        "Invalid URL",
        "Error running remote compact task: We are experiencing high demand",
        "Request was aborted.",
        "",
    ],
}


@pytest.mark.parametrize(("cause", "words"), [(cause, words) for cause, all in ERRORS.items() for words in all])
def test_the_cause_is_told_from_the_words_of_the_error(cause, words):
    assert cause_of(FailedRequest(1, 0, words)) == cause


def test_a_recorded_status_or_code_tells_the_cause_too():
    assert cause_of(FailedRequest(1, 0, "No.", status=400)) == Cause.CONTENT
    assert cause_of(FailedRequest(1, 0, "No.", code="invalid_prompt")) == Cause.POLICY


@pytest.mark.parametrize("agent", AGENTS)
def test_two_refusals_stand_until_the_model_answers(agent):
    chat = failing(agent().turn(1), "400 no", times=1)
    assert rules(chat.save()) == []
    assert rules(failing(chat, "400 no", times=1).save()) == REFUSED
    assert rules(chat.turn().save()) == []


@pytest.mark.parametrize("agent", AGENTS)
def test_errors_of_the_account_are_not_laid_to_the_session(agent):
    assert rules(failing(agent().turn(), "400 Your credit balance is too low").save()) == []


def test_tunacode_records_its_refusals_too():
    document = json.loads((FIXTURES / "healthy/tunacode.json").read_text("utf-8"))
    error = {
        "role": "assistant",
        "content": [],
        "stop_reason": "error",
        "error_message": "API returned error: 400 - no",
    }
    document["messages"] += [document["messages"][0], error] * 2
    assert rules(write("s.json", json.dumps(document))) == REFUSED


@pytest.mark.parametrize(("why", "expected"), [("Conversation too long.", REFUSED), ("No messages to compact", [])])
def test_a_failed_compaction_is_a_failed_request(why, expected):
    chat = failing(Claude().turn(1), "Prompt is too long", times=1)
    chat.prompt("<command-name>/compact</command-name>")
    chat.prompt(f"<local-command-stderr>Error: Error during compaction: Error: {why}</local-command-stderr>")
    assert rules(chat.save()) == expected
    assert "too long" not in Path(report("rescue", chat.path)["path"]).read_text("utf-8")


@pytest.mark.parametrize("agent", [Codex, Qwen, Copilot])
def test_a_refusal_right_after_a_compaction_has_a_cure(agent):
    path = failing(agent().turn(1).compress(), "400 no").save()
    assert report("show", path)["next"][1:3] == ["rescue", "--text-only"]


def test_codex_turns_count_although_they_failed_before_their_prompts_were_saved():
    chat = Codex().turn(1)
    for expected in ([], REFUSED):
        chat.add(rollouts.event("task_started", turn_id=chat.new_id()))
        chat.fail("Error running remote compact task: stream disconnected before completion")
        assert rules(chat.save()) == expected
    assert rules(follow_advice(with_text(chat, "R03-word", LOG * 1000))) == []


def test_a_request_that_the_client_retried_counts_once():
    chat = failing(Qwen().turn(), "400 no", times=1)
    chat.fail("400 no")
    assert rules(chat.save()) == []


def test_refusals_count_although_the_client_took_their_prompts_back():
    chat = Gemini().turn()
    for _ in range(2):
        chat.write_rewind(chat.prompt("again"), [])
        chat.fail("400 no")
    assert rules(chat.save()) == REFUSED


@pytest.mark.parametrize("agent", [Claude, Codex])
def test_a_dropped_connection_counts_only_on_a_huge_request(agent):
    chat = failing(agent().turn(1), "Connection dropped (ECONNRESET).")
    assert rules(chat.save()) == []
    assert rules(with_text(chat, "R03-word", LOG * 20_000)) == REFUSED


@posix_only("Windows needs a privilege to make symbolic links")
def test_a_repair_ends_the_warning_for_a_link_to_the_session_too():
    chat = Pi().turn()
    chat.prompt("go")
    chat.use_tools("here", [""])
    (link := Path("link.jsonl")).symlink_to(failing(chat, "400 no").save())
    assert run("repair", link).exit_code == 0 and rules(link) == []


def test_a_repair_ends_the_warning_until_a_request_fails_again():
    chat = Pi().turn()
    chat.prompt("go")
    chat.use_tools("here", [""])
    path = failing(chat, "400 no").save()
    assert run("repair", path).exit_code == 0 and rules(path) == []
    before = len(chat.bytes())
    write(path, path.read_bytes() + failing(chat, "400 no", times=1).bytes()[before:])
    assert rules(path) == REFUSED
