"""Baselines, and what pre-commit, CI and other people's tests need."""

import json
import os
import subprocess
from pathlib import Path

import pytest
from support import BROKEN, COMMAND, PLAIN, Case, posix_only, report, run, write

import transcript_doctor
from transcript_doctor.report import ci

CHECK = ("scan", ".", "--baseline", "known.json")


@pytest.fixture
def known():
    path = write("fixtures/broken.jsonl", BROKEN.original)
    write("fixtures/fine.jsonl", PLAIN)
    assert run("scan", ".", "--write-baseline", "known.json").exit_code == 0
    return path


def test_known_findings_pass_also_when_lines_move(known):
    before = Path("known.json").read_bytes()
    write(known, b"\n\n" + BROKEN.original.replace(b"\n", b"\r\n"))
    assert run(*CHECK).exit_code == 0 and report(*CHECK)["baseline"] == {"known": 1, "vanished": []}
    run("scan", ".", "--write-baseline", "known.json")
    assert Path("known.json").read_bytes() == before


def test_a_new_finding_fails_even_of_a_known_rule_in_a_known_file(known):
    rows = [json.loads(line) for line in BROKEN.repaired.splitlines()]
    rows[2]["parentUuid"] = "gone"
    write(known, "".join(json.dumps(row) + "\n" for row in rows))
    assert run(*CHECK).exit_code == 1 and len(report(*CHECK)["files"][0]["findings"]) == 1


@pytest.mark.parametrize("content", [BROKEN.repaired, b"overwritten\n", None], ids=["mended", "overwritten", "deleted"])
def test_a_finding_that_has_vanished_fails_in_every_format(known, content):
    write(known, content) if content else known.unlink()
    for format in ("text", "json", "sarif", "github"):
        result = run(*CHECK, "--format", format)
        assert result.exit_code == 1 and "dangling-parent" in result.stdout and "broken.jsonl" in result.stdout


def test_only_what_was_scanned_can_vanish_or_be_rewritten(known):
    assert run("scan", "fixtures/fine.jsonl", "--baseline", "known.json").exit_code == 0
    assert run(*CHECK, "--ignore", "dangling-parent").exit_code == 0
    run("scan", write("new.jsonl", BROKEN.original), "--write-baseline", "known.json")
    assert report(*CHECK)["baseline"]["known"] == 2


def test_the_key_serves_from_any_folder_and_repair_leaves_known_files(known, monkeypatch):
    write("pyproject.toml", '[tool.transcript-doctor]\nbaseline = "known.json"')
    assert transcript_doctor.scan("fixtures", config="pyproject.toml").ok and not transcript_doctor.scan("fixtures").ok
    monkeypatch.chdir("fixtures")
    assert run("scan", ".").exit_code == run("repair", ".").exit_code == 0
    assert Path(known.name).read_bytes() == BROKEN.original


@pytest.mark.parametrize("content", [PLAIN, b"{}", b'{"version": 2}', b'{"version": 1, "findings": [3]}'])
def test_a_file_that_is_no_baseline_is_neither_used_nor_overwritten(known, content):
    write("known.json", content)
    assert run(*CHECK).exit_code == run("scan", ".", "--write-baseline", "known.json").exit_code == 2
    assert Path("known.json").read_bytes() == content


def test_a_baseline_of_version_1_opens():
    """Users have these in their repositories: never change this test."""
    row = json.loads(BROKEN.original.splitlines()[6])["uuid"]
    write("s.jsonl", BROKEN.original)
    entry = f'{{"path": "s.jsonl", "rule": "dangling-parent", "severity": "error", "where": "{row}", "count": 1}}'
    write("known.json", f'{{"version": 1, "findings": [{entry}]}}')
    assert run(*CHECK).exit_code == 0


def test_an_existing_path_that_begins_with_a_dash_is_a_path():
    path = write("-home-dev-shop/s.jsonl", BROKEN.original)
    write("--strict", "")
    assert [run(verb, "--jobs", 1, path).exit_code for verb in ("scan", "repair")] == [1, 0]
    assert run("scan", "--strict", path).stdout.startswith("1 transcript: 1 healthy.")
    assert run("scan", "-home-absent/s.jsonl").exit_code != 1


def test_the_api_takes_one_rule_as_a_string_and_explains_a_failure():
    path = write("fixtures/broken.jsonl", BROKEN.original)
    assert transcript_doctor.scan(path, ignore="dangling-parent").ok
    assert "broken.jsonl:7 dangling-parent" in repr(transcript_doctor.scan(path, select="dangling-parent"))
    assert "fixtrues: No such file or directory; did you mean fixtures?" in repr(transcript_doctor.scan("fixtrues"))


def test_client_is_a_configuration_key():
    path = Case("progress-tip/stale-parent").copy()
    write("pyproject.toml", '[tool.transcript-doctor]\nclient = "2.1.358"')
    assert (run("scan", path).exit_code, run("scan", path, "--client", "2.1.81").exit_code) == (0, 1)


def test_json_names_the_versions():
    document = report("scan", BROKEN.copy())
    assert document["tool_version"] in run("--version").stdout and document["files"][0]["client_version"] == "2.1.81"


def test_sarif_is_what_github_takes(monkeypatch):
    Case("null-parent/tokens-fall").copy("a"), BROKEN.copy("b"), BROKEN.copy("c")
    monkeypatch.setattr(ci, "MAX_RESULTS", 2)
    (sarif,) = json.loads(run("scan", ".", "--format", "sarif").stdout)["runs"]
    assert [result["level"] for result in sarif["results"]] == ["error", "error"]
    assert "1 more result" in sarif["invocations"][0]["toolExecutionNotifications"][0]["message"]["text"]
    assert all(20 < len(rule["fullDescription"]["text"]) <= 1000 for rule in sarif["tool"]["driver"]["rules"])


def test_annotations_and_the_exit_code_agree_on_a_repaired_copy():
    result = run("repair", BROKEN.copy(), "--output", "copy.jsonl", "--format", "github")
    assert (result.exit_code, result.stdout) == (0, "")


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs /dev/full")
@pytest.mark.parametrize("redirect", [">/dev/full", ">&-"])
@pytest.mark.parametrize("arguments", ["scan s.jsonl", "export s.jsonl", "--help"])
@posix_only("needs sh")
def test_a_full_or_closed_stdout_gives_a_plain_message(redirect, arguments):
    write("s.jsonl", BROKEN.original)
    done = subprocess.run(
        ["sh", "-c", f'"$@" {arguments} {redirect}', "sh", *COMMAND], capture_output=True, encoding="utf-8"
    )
    assert done.returncode == 2 and done.stderr.count("\n") == 1 and "internal" not in done.stderr
