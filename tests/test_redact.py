"""`redact` keeps the findings and nothing else."""

import json
from random import Random

import conversations
import pytest
from homes import broken, exchange, save
from hypothesis import given, settings
from hypothesis import strategies as st
from support import CASES, FIXTURES, PLAIN, Case, report, run, write

SECRET = "zqsecret"
NUMBER = 4111111111111111
HEALTHY = sorted((FIXTURES / "healthy").iterdir())
# Their faults lie in what a copy does not have: the file's name, other sessions, settings, or a tool's arguments.
ELSEWHERE = ("broken-base", "stale-index", "unknown-provider", "stub-twin", "wiped-file", "stranded-line")
ELSEWHERE += ("missing-header/codex-other-id", "refused-item/long-key")


def rules(path):
    return {(each["rule"], each["severity"]) for file in report("scan", path)["files"] for each in file["findings"]}


def redacted(path, *flags):
    result = run("redact", path, *flags)
    assert result.exit_code == 0
    return result.stdout_bytes


@pytest.mark.parametrize("case", [case for case in CASES if not case.name.startswith(ELSEWHERE)], ids=str)
def test_a_copy_has_the_same_findings(case):
    result = run("redact", path := case.copy(), "--output", "copy/")
    assert rules("copy") == rules(path) and "the same rules" in result.stderr


@pytest.mark.parametrize("path", HEALTHY, ids=lambda path: path.name)
def test_a_healthy_copy_has_the_same_messages_and_none_of_their_words(path):
    copy = write(f"copy{path.suffix}", data := redacted(path))
    assert rules(copy) == set()
    assert report("scan", copy)["files"][0]["messages"] == report("scan", path)["files"][0]["messages"]
    assert not [word for word in (b"checkout", b"coupon", b"shop", b"home", b"Bash") if word in data]


def leaky():
    made = broken()
    exchange(made, SECRET)
    looks_like_structure = {"type": SECRET, "version": "9.8.7", "timestamp": "1999-01-01T00:00:00Z", "cost": NUMBER}
    call = made.call(SECRET) | {"name": f"mcp__{SECRET}", "input": {SECRET: [NUMBER], **looks_like_structure}}
    made.result(made.reply(call)[0], SECRET)["toolUseResult"] = looks_like_structure
    made.add(SECRET, subtype=SECRET, unknown=looks_like_structure, content=NUMBER, **{SECRET: {SECRET: NUMBER}})
    return made, save(made, title=SECRET, project=f"/{SECRET}", gitBranch=SECRET, version=f"2.1.358-{SECRET}")


def assert_nothing_leaks(data, made):
    ids = [row["uuid"][:8] for row in made.rows] + [made.session[:8]]
    assert not [
        each for each in (SECRET[:4], SECRET[4:], "411111", "9.8.7", "1999", "chat", *ids) if each.encode() in data
    ]


def test_nothing_that_is_not_listed_stays():
    made, path = leaky()
    assert_nothing_leaks(redacted(path), made)


@settings(max_examples=100)
@given(st.randoms(use_true_random=False))
def test_nothing_leaks_from_fragments(random):
    made, path = leaky()
    lines = path.read_bytes().splitlines(keepends=True)
    for at in random.sample(range(6, len(lines)), 3):
        start, end = sorted(random.sample(range(len(lines[at])), 2))
        head, tail, comment = lines[at][:start], lines[at][end:], f"# {SECRET} {NUMBER}\n".encode()
        lines[at] = random.choice([head, head + b"\n", tail, head + b"\0" * 9 + tail, comment + lines[at]])
    data = b"".join(lines)
    assert_nothing_leaks(redacted(write(path, data)), made)


def test_minimal_leaves_a_few_rows_with_the_same_rules():
    made = conversations.Chat(Random(3))
    for _ in range(60):
        made.turn()
    conversations.retry_on_stale_progress(made)
    path = write("long.jsonl", made.bytes() + b'{"parentUuid":null,"type":"user","message":{"content":"torn')
    small = write("small.jsonl", redacted(path, "--minimal"))
    assert rules(small) == rules(path) != set() and len(small.read_bytes().splitlines()) <= 10


def test_it_says_when_the_findings_differ():
    result = run("redact", Case("empty-with-tokens/openclaw").copy())
    assert "the copy lacks empty-with-tokens" in result.stderr and "--output FOLDER/" in result.stderr


def test_output_never_overwrites():
    path = write("s.jsonl", PLAIN)
    assert run("redact", path, "--output", path).exit_code == run("redact", path, "--output", "./").exit_code == 2
    assert path.read_bytes() == PLAIN and json.loads(redacted(path).splitlines()[0])
