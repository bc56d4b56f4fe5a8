"""The request check: the limits of each API, what each client heals, and the fixes."""

import json

import claude_rows
import pytest
import rollouts
from chats import exported
from failures import Claude, Codex, Copilot, Pi, Qwen, failing, follow_advice, next_flags, rules
from support import run

MIB = 1 << 20


def records(path):
    return [json.loads(line) for line in path.read_bytes().splitlines()]


def pi_calls(path):
    """The id and the name of each call, and of each result."""
    messages = [record["message"] for record in records(path)[1:]]
    blocks = [block for each in messages if each["role"] == "assistant" for block in each["content"]]
    results = [(each["toolCallId"], each["toolName"]) for each in messages if each["role"] == "toolResult"]
    return [(block["id"], block["name"]) for block in blocks if block["type"] == "toolCall"], results


def pi_with_calls(ids, name, **api):
    chat = type("Chat", (Pi,), api)().turn()
    chat.prompt(chat.say("U"))
    chat.use_tools(chat.say("P"), ids, name)
    return chat


def test_calls_with_no_id_or_name_get_them_and_so_do_their_results():
    chat = pi_with_calls(["", ""], "")
    chat.fail("400 Provider returned error")
    path = chat.save()
    assert rules(path) == ["error refused-item"] * 2 and next_flags(path) == ["repair"]
    calls, results = pi_calls(follow_advice(path))
    assert calls == results and len(set(calls)) == 2 and all(id and name for id, name in calls)


def test_what_a_lenient_provider_has_accepted_is_not_blamed_for_another_refusal():
    chat = pi_with_calls([""], "read")
    chat.reply(chat.say("A"))
    assert rules(chat.save()) == []
    assert rules(failing(chat, "400 no").save()) == ["warning refused-turns"]


def test_the_gemini_api_needs_no_call_ids():
    chat = pi_with_calls([""], "read", api="google-generative-ai", provider="google")
    chat.fail("400 no")
    assert rules(chat.save()) == []


@pytest.mark.parametrize(("provider", "found"), [("openai", ["warning refused-item"]), ("relay", [])])
def test_with_no_refusal_only_the_apis_own_vendor_is_held_to_its_limits(provider, found):
    assert rules(pi_with_calls(["a"], "read file", api="openai-responses", provider=provider).save()) == found


def test_an_id_that_the_client_rewrites_is_not_reported():
    assert rules(pi_with_calls(["call|" + "x" * 400], "read", api="openai-responses", provider="openai").save()) == []


@pytest.mark.parametrize("beside_another", [False, True])
def test_pi_gets_the_call_that_a_result_lacks(beside_another):
    chat = Pi().turn()
    chat.prompt(chat.say("U"))
    if beside_another:
        chat.use_tools(chat.say("P"), ["first"])
    chat.result("stray")
    chat.reply(chat.say("A"))
    path = chat.save()
    assert rules(path) == ["error unpaired-tool-call"]
    calls, results = pi_calls(follow_advice(path))
    assert calls == results and exported(path) == chat.live
    assert len(records(path)) == len(chat.rows) + (not beside_another)


@pytest.mark.parametrize("agent", [Qwen, Copilot])
def test_pairing_that_the_client_heals_is_not_reported(agent):
    chat = agent().turn(1).turn()
    chat.row("R03-word").update(json.loads(json.dumps(chat.row("R03-word")).replace("call_2_0", "call_9_9")))
    assert rules(chat.save()) == []


@pytest.mark.parametrize(("length", "found"), [(64, []), (65, ["error refused-item"])])
def test_a_long_call_id_is_replaced_in_the_call_and_its_output(length, found):
    chat = Codex().turn()
    chat.prompt(chat.say("U"))
    chat.use_tools(chat.say("P"), ["c" * length])
    chat.reply(chat.say("A"))
    path = failing(chat, "400 Invalid 'input[3].call_id': string too long", times=1).save()
    assert rules(path) == found and run("repair", path).exit_code == 0
    (id,) = {record["payload"]["call_id"] for record in records(path) if "call_id" in record["payload"]}
    assert len(id) <= 64 and path.stat().st_size == len(chat.bytes())


def test_an_output_that_names_no_call_becomes_a_prompt_once_it_is_refused():
    chat = Codex().turn()
    chat.add(rollouts.item("function_call_output", id="fco_" + "1" * 36, name="wake_up", output=chat.say("R")))
    assert rules(chat.save()) == []
    chat.fail("400 missing field `call_id`")
    path = chat.save()
    assert next_flags(path) == ["repair", "--unsafe"]
    assert exported(follow_advice(path)) == chat.live and b"wake_up" not in path.read_bytes()


@pytest.mark.parametrize(
    ("api", "provider", "found"),
    [("bedrock-converse-stream", "amazon-bedrock", ["error oversized-image"]), ("anthropic-messages", "anthropic", [])],
)
def test_the_limit_for_an_image_depends_on_the_api(api, provider, found):
    chat = type("Chat", (Pi,), {"api": api, "provider": provider})().turn()
    chat.prompt([claude_rows.text(chat.say("U")), {"type": "image", "mimeType": "image/png", "data": "A" * 6 * MIB}])
    chat.fail("400 image exceeds its maximum")
    path = chat.save()
    assert rules(path) == found
    if found:
        assert follow_advice(path).stat().st_size < MIB and exported(path) == chat.live


@pytest.mark.parametrize(
    ("model", "is_refused"),
    [("us.anthropic.claude-sonnet-4-6-v1:0", True), ("claude-sonnet-4-6@20260101", False), ("claude-opus-4", False)],
)
def test_the_limit_for_a_request_depends_on_who_serves_claude(model, is_refused):
    chat = type("Chat", (Claude,), {"model": model})().turn()
    chat.prompt([claude_rows.media(b"%PDF" + bytes(8 * MIB), "application/pdf")] * 2)
    assert rules(chat.save()) == ["error oversized-request"] * is_refused
