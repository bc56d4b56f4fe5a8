"""Whatever keys free-form data has, `redact` keeps none of them and none of its values."""

import json
import re
from random import Random

import pytest
from support import FIXTURES, run, write

from transcript_doctor import registry
from transcript_doctor.adapter.requests import FailedRequest
from transcript_doctor.lint.request.causes import cause_of
from transcript_doctor.redaction.vocabulary import ANYWHERE, vocabulary_of

DATA = "<data>"  # Generated data takes the place of this string.
VALUES = [48213.55, 7731905, True, "1984-02-03T04:05:06Z", "10.20.30", "API Error: 418", "HEARTBEAT", "toolu_1"]
STAND_IN = re.compile(r"x[._]?\d+")


def in_message(**fields):
    return {"type": "message", "message": fields}


PARTS = [{"functionCall": {"args": DATA}}, {"functionResponse": {"response": DATA}}]
PI_ROWS = [
    {"type": "custom", "data": DATA},
    {"type": "compaction", "details": DATA},
    in_message(content=[{"type": "toolCall", "arguments": DATA}], details=DATA),
]
# For each agent: a healthy file, and the places in which its client stores free-form data.
PLACES = {
    "claude-code": (
        "plain.jsonl",
        [
            {"type": "attachment", "attachment": {"type": "structured_output", "data": DATA, "content": DATA}},
            {"type": "progress", "data": {"message": DATA}},
            {"type": "user", "toolUseResult": DATA, "mcpMeta": DATA},
            in_message(content=[{"type": "tool_use", "input": DATA}, {"content": [{"structuredContent": DATA}]}]),
        ],
    ),
    "codex": (
        "codex.jsonl",
        [
            {
                "type": "event_msg",
                "payload": {"arguments": DATA, "action": DATA, "result": DATA, "item": {"output": DATA}},
            }
        ],
    ),
    "copilot": (
        "copilot.jsonl",
        [{"type": "a", "data": {"arguments": DATA, "attachments": [DATA], "result": {"content": DATA}, "input": DATA}}],
    ),
    "gemini": (
        "gemini.jsonl",
        [{"type": "gemini", "toolCalls": [{"args": DATA, "resultDisplay": DATA, "result": PARTS}]}],
    ),
    "qwen": (
        "qwen.jsonl",
        [
            {
                "type": "user",
                "message": {"parts": PARTS},
                "toolCallResult": DATA,
                "systemPayload": {"uiEvent": {"function_args": DATA}},
            }
        ],
    ),
    "pi": ("pi.jsonl", PI_ROWS),
    "openclaw": ("openclaw-leaf.jsonl", PI_ROWS),
    "tunacode": (
        "tunacode.json",
        [
            {"kind": "request", "parts": [{"part_kind": "tool-return", "content": DATA}, {"args": DATA}]},
            {"role": "assistant", "content": [{"type": "tool_call", "arguments": DATA}], "details": DATA},
        ],
    ),
}


def generated(random, keys, values, depth=3):
    """Data that looks as much like the agent's own as it can."""
    if not depth or random.random() < 0.3:
        return random.choice(values)
    members = {key: generated(random, keys, values, depth - 1) for key in random.sample(keys, 4)}
    return members if random.random() < 0.8 else list(members.values())


def filled(template, generate):
    if isinstance(template, dict):
        return {key: filled(value, generate) for key, value in template.items()}
    if isinstance(template, list):
        return [filled(value, generate) for value in template]
    return generate() if template == DATA else template


def children(value):
    return list(value.values()) if isinstance(value, dict) else value if isinstance(value, list) else []


def in_place_of_the_data(template, copy):
    if template == DATA:
        yield copy
    else:
        for pair in zip(children(template), children(copy), strict=True):
            yield from in_place_of_the_data(*pair)


def keys_and_values(value):
    yield from value if isinstance(value, dict) else [] if isinstance(value, list) else [value]
    for child in children(value):
        yield from keys_and_values(child)


def redacted_after(name, rows):
    """The rows, as `redact` gives them when they follow those of that healthy file."""
    text = (FIXTURES / "healthy" / name).read_text(encoding="utf-8").rstrip() + "\n"
    if name.endswith(".json"):
        document = json.loads(text)
        document["messages"] += rows
        return json.loads(run("redact", write(name, json.dumps(document))).stdout)["messages"][-len(rows) :]
    copy = run("redact", write(name, text + "".join(json.dumps(row) + "\n" for row in rows))).stdout
    return [json.loads(line) for line in copy.splitlines()[-len(rows) :]]


@pytest.mark.parametrize("format", PLACES)
def test_only_stand_ins_are_left_of_free_form_data(format):
    (name, templates), random = PLACES[format], Random(format)
    vocabulary = vocabulary_of(registry.agent_for(format))
    keys, values = sorted(vocabulary.shapes[ANYWHERE]), VALUES * 5 + sorted(vocabulary.words)
    rows = filled(templates * 20, lambda: generated(random, keys, values))
    left = list(keys_and_values(list(in_place_of_the_data(templates * 20, redacted_after(name, rows)))))
    assert len(left) > 500
    assert [each for each in left if each != 0 and not STAND_IN.fullmatch(str(each))] == []


def test_the_same_keys_keep_their_values_where_the_client_writes_them():
    row = {"type": "assistant", "timestamp": VALUES[3], "isMeta": True, "message": {"usage": {"input_tokens": 4821}}}
    assert redacted_after("plain.jsonl", [row]) == [row]


@pytest.mark.parametrize(
    "error",
    [
        "400 Invalid 'input[3].call_id': Dana is too long",
        "413 Request too large for Dana",
        "400 Dana's credit balance is too low",
        "429 Slow down, Dana",
        "The model dana-1 does not exist",
        "Dana's prompt was blocked by the content filter",
        "read ECONNRESET at dana.example",
    ],
)
def test_an_error_keeps_its_cause_and_no_other_words(error):
    (row,) = redacted_after("pi.jsonl", [in_message(role="assistant", errorMessage=error)])
    left = row["message"]["errorMessage"]
    assert cause_of(FailedRequest(1, 0, left)) == cause_of(FailedRequest(1, 0, error)) and "dana" not in left.lower()


@pytest.mark.parametrize("format", PLACES)
def test_every_nested_object_has_a_table(format):
    shapes = vocabulary_of(registry.agent_for(format)).shapes
    assert {field.shape for fields in shapes.values() for field in fields.values()} - {""} <= shapes.keys()
