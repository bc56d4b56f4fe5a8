"""A file from a release or format newer than we know is noted, and an unknown format is never edited."""

import re

import pytest
from support import FIXTURES, names, report, run, write

TORN = b'{"type":"mess\n'


def healthy_with(name, key, value):
    data = (FIXTURES / "healthy" / name).read_bytes()
    changed, number = re.subn(rb'("%s":\s*)("[^"]*"|\d+)' % key.encode(), rb"\g<1>" + value.encode(), data)
    return changed if number else data.replace(b"{", f'{{"{key}":{value},'.encode(), 1)


def said(*arguments):
    return " ".join(run(*arguments).stdout.split())


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("plain.jsonl", "version"),
        ("codex.jsonl", "cli_version"),
        ("qwen.jsonl", "version"),
        ("copilot.jsonl", "copilotVersion"),
    ],
)
def test_a_newer_release_is_noted_and_still_repaired(name, key):
    path = write("s.jsonl", healthy_with(name, key, '"10.0.0-beta.1"'))
    assert all("10.0.0 wrote this file" in said(verb, path) for verb in ("scan", "show", "repair"))
    assert run("scan", "--strict", path).exit_code == 0
    write(path, path.read_bytes() + TORN)
    assert run("repair", "--strict", path).exit_code == 0 and TORN not in path.read_bytes()
    assert "wrote this file" not in said("scan", write(path, healthy_with(name, key, '"0.9.99"')))


@pytest.mark.parametrize(
    ("name", "key", "value", "words"),
    [
        ("pi.jsonl", "version", "9", "format version 9"),
        ("pi.jsonl", "version", '"5"', "format version 5"),
        ("pi.jsonl", "version", '"call Dana"', "another format version"),
        ("openclaw-leaf.jsonl", "version", "5", "format version 5"),
        ("copilot.jsonl", "version", "2", "format version 2"),
        ("gemini.jsonl", "version", "2", "format version 2"),
        ("codex.jsonl", "history_mode", '"sharded"', "history mode sharded"),
        ("tunacode.json", "version", "2", "format version 2"),
    ],
)
def test_an_unknown_format_is_noted_and_never_edited(name, key, value, words):
    data = healthy_with(name, key, value)
    assert words in said("scan", write(name, data))
    damaged = b"\xef\xbb\xbf" + data if name.endswith(".json") else data + TORN
    assert words in said("repair", "--strict", "--unsafe", path := write(name, damaged))
    assert (path.read_bytes(), names()) == (damaged, [name])


def test_json_and_a_rescue_have_the_note_too():
    path = write("s.jsonl", healthy_with("pi.jsonl", "version", "9"))
    assert "format version 9" in report("scan", path)["files"][0]["caveats"][0]
    assert "format version 9" in said("rescue", path)


def test_known_formats_and_releases_get_no_note():
    assert "note:" not in said("scan", FIXTURES / "healthy")
