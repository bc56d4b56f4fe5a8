"""Transcripts that come from a store: standard input, JSON arrays, gzip files, and rows in memory."""

import gzip
import json
import re
from datetime import UTC, datetime
from pathlib import Path
from types import MappingProxyType

import pytest
from support import BROKEN, FIXTURES, PLAIN, ROOT, findings, names, report, run, write

import transcript_doctor
from transcript_doctor.storage import row_arrays

AGENTS = ["plain", "codex", "copilot", "gemini", "openclaw-leaf", "pi", "qwen"]
DOCUMENTS = ["tunacode.json", "gemini-document.json"]


def healthy(name):
    return (FIXTURES / "healthy" / (name if "." in name else f"{name}.jsonl")).read_bytes()


def rows_of(data):
    return [json.loads(line) for line in data.splitlines()]


def as_array(data, indent=None):
    return json.dumps(rows_of(data), indent=indent).encode()


def said(path):
    return [(message.role, message.status, message.text) for message in transcript_doctor.read(path)]


def piped(data, *flags):
    return run("scan", "-", *flags, input=data)


FORMS = {
    "lines.jsonl.gz": gzip.compress,
    "compact.json": as_array,
    "pretty.json": lambda data: as_array(data, 2),
    "powershell.json": lambda data: as_array(data, 4).decode().replace("\n", "\r\n").encode("utf-16"),
    "array.json.gz": lambda data: gzip.compress(as_array(data, 1)),
}


@pytest.mark.parametrize("agent", AGENTS)
def test_every_form_of_a_healthy_session_reads_as_its_lines_do(agent):
    original = write("original.jsonl", healthy(agent))
    (expected,) = transcript_doctor.scan(original).files
    for name, convert in FORMS.items():
        assert said(write(f"forms/{name}", convert(healthy(agent)))) == said(original), name
    files = [*transcript_doctor.scan("forms").files, *transcript_doctor.scan_records(rows_of(healthy(agent))).files]
    verdicts = [(file.format, file.resumed, file.findings) for file in files]
    assert verdicts == [(expected.format, expected.resumed, ())] * (len(FORMS) + 1)


@pytest.mark.parametrize("agent", AGENTS)
@pytest.mark.parametrize("name", ["lines.jsonl.gz", "pretty.json"])
def test_rescue_makes_an_ordinary_session(agent, name):
    path = write(name, FORMS[name](healthy(agent)))
    assert report("show", path)["next"] == ["transcript-doctor", "rescue", name]
    new = report("rescue", path)["path"]
    assert rows_of(Path(new).read_bytes())
    assert findings(new) == []


@pytest.mark.parametrize("name", DOCUMENTS)
def test_a_session_document_may_be_compressed_or_piped(name):
    assert said(write(f"{name}.gz", gzip.compress(healthy(name)))) == said(write(name, healthy(name)))
    (file,) = json.loads(piped(healthy(name), "--format", "json").stdout)["files"]
    assert file == report("scan", name)["files"][0] | {"path": "-"}


def test_a_line_number_leads_to_the_row():
    (finding,) = transcript_doctor.scan(write("s.jsonl", BROKEN.original)).files[0].findings
    (compact,) = transcript_doctor.scan(write("compact.json", as_array(BROKEN.original))).files[0].findings
    (pretty,) = transcript_doctor.scan(write("pretty.json", as_array(BROKEN.original, 2))).files[0].findings
    from_its_line = "\n".join(Path("pretty.json").read_text("utf-8").split("\n")[pretty.line - 1 :]).lstrip()
    assert compact.line == finding.line
    assert json.JSONDecoder().raw_decode(from_its_line)[0] == rows_of(BROKEN.original)[finding.line - 1]


@pytest.mark.parametrize("name", FORMS)
def test_repair_says_what_it_cannot_edit(name):
    data = FORMS[name](BROKEN.original)
    result = run("repair", "--unsafe", write(name, data))
    assert result.exit_code == 1
    assert "repair does not edit" in " ".join(result.stdout.split())
    assert f"rescue {name}" in result.stdout
    assert Path(name).read_bytes() == data


def test_ordinary_json_in_a_folder_is_passed_over():
    write("s.jsonl", PLAIN)
    write("people.json", json.dumps([{"name": "a"}] * 5))
    write("chat.json", json.dumps([{"type": "user", "uuid": "a", "parentUuid": None, "text": "hi"}]))
    write("cut.json", '[{"name": "a"}, {"na')
    write("data.json.gz", gzip.compress(b'[{"type": "Feature"}]'))
    found = transcript_doctor.scan(".")
    assert (found.ok, len(found.files), found.skipped) == (True, 1, 0)
    assert "a JSON array, but not" in run("scan", "people.json").stderr


def test_lines_that_only_begin_like_an_array_are_still_lines():
    first, rest = PLAIN.split(b"\n", 1)
    for data in (b"[" + first + b"]\n" + rest, b"[" + PLAIN):
        (file,) = transcript_doctor.scan(write("s.jsonl", data)).files
        assert not file.about.read_only


@pytest.mark.parametrize("cut", [1, 40])
def test_an_array_that_is_cut_short_is_never_healthy(cut):
    result = run("scan", write("rows.json", as_array(PLAIN, 2)[:-cut]))
    assert result.exit_code == 2
    assert re.search(r"cut short or invalid at line \d+", result.stderr)


@pytest.mark.parametrize("name", ["lines.jsonl.gz", "compact.json", "array.json.gz"])
def test_a_long_first_row_does_not_hide_the_session(name):
    rows = rows_of(healthy("qwen"))
    rows[0] = {"padding": "x" * 700_000, **rows[0]}
    data = "\n".join(map(json.dumps, rows)).encode()
    assert [file.format for file in transcript_doctor.scan(write(name, FORMS[name](data))).files] == ["qwen"]


def test_input_past_a_limit_is_refused(monkeypatch):
    bomb = gzip.compress(PLAIN) + gzip.compress(b" " * (1 << 20)) * 60
    assert "unpacks to more than" in run("scan", write("bomb.jsonl.gz", bomb)).stderr
    empty_rows = gzip.compress(as_array(PLAIN)[:-1] + b",{}" * 20_000 + b"]")
    assert "more rows than" in run("scan", write("rows.json.gz", empty_rows)).stderr
    monkeypatch.setattr(row_arrays, "MAX_ARRAY", 100)
    assert "may have at most" in run("scan", write("rows.json", as_array(PLAIN))).stderr


def test_damaged_gzip_is_named():
    result = run("scan", write("s.jsonl.gz", gzip.compress(PLAIN)[:-20]))
    assert (result.exit_code, "gzip data is damaged" in result.stderr) == (2, True)


@pytest.mark.parametrize("convert", [bytes, *FORMS.values()])
def test_standard_input_is_scanned_and_no_advice_names_it(convert):
    before, fine, damaged = names(), piped(convert(PLAIN)), piped(convert(BROKEN.original))
    assert (fine.exit_code, damaged.exit_code, names()) == (0, 1, before)
    assert "dangling-parent" in damaged.stdout
    assert not re.search(r"transcript-doctor \w+.*[ /\\]-$", fine.stdout + damaged.stdout, re.MULTILINE)


def test_standard_input_beside_files():
    paths = [write(name, BROKEN.original) for name in ("a.jsonl", "b.jsonl")]
    assert piped(BROKEN.original, *paths).stdout.rstrip().endswith("repair a.jsonl b.jsonl")


@pytest.mark.parametrize("data", [b"", b" \r\n", gzip.compress(b"", mtime=0), b"[]", b"hello\n", b"SQLite format 3\0"])
def test_input_that_is_no_session_is_not_healthy(data):
    result = piped(data, "--skip-others")
    assert (result.exit_code, "not checked" in result.stderr) == (2, True)


@pytest.mark.parametrize("verb", ["repair", "show", "export", "rescue"])
def test_other_commands_refuse_standard_input(verb):
    result = run(verb, "-", input=PLAIN)
    assert (result.exit_code, "standard input" in result.stderr) == (2, True)


def test_no_side_file_of_the_working_folder_is_read():
    write("sessions.json", "{}")  # Beside a file, this index makes pi's rows those of OpenClaw.
    assert transcript_doctor.scan(write("s.jsonl", healthy("pi"))).files[0].format == "openclaw"
    assert transcript_doctor.scan_records(rows_of(healthy("pi"))).files[0].format == "pi"


def test_rows_come_from_any_iterable():
    found = transcript_doctor.scan_records(MappingProxyType(row) for row in rows_of(BROKEN.original))
    (file,) = found.damaged
    assert (file.path, [finding.rule for finding in file.findings]) == ("<records>", ["dangling-parent"])
    assert transcript_doctor.scan_records(rows_of(BROKEN.original), ignore="dangling-parent").ok
    assert not transcript_doctor.scan_records([]).ok
    assert not transcript_doctor.scan_records([{"level": "info"}]).ok


def test_a_line_separator_in_a_row_is_no_fault():
    rows = [row | {"note": "a\u2028b"} for row in rows_of(healthy("gemini"))[:-1] if len(row) > 1]
    assert transcript_doctor.scan_records(rows, strict=True).ok


@pytest.mark.parametrize("row", [{"a": b"x"}, {"a": float("nan")}, {"a": datetime.now(UTC)}, {(1,): 2}, "{}", None])
def test_a_row_that_json_cannot_hold_is_named(row):
    with pytest.raises(transcript_doctor.DoctorError, match="row 2 "):
        transcript_doctor.scan_records([{}, row])


def test_the_store_in_the_docs_refuses_a_broken_session():
    (code,) = re.findall(r"```python\n([^`]*scan_records[^`]*)```", (ROOT / "docs/api.md").read_text("utf-8"))
    exec(code, example := {})
    example["append"](store := {}, "a", rows_of(PLAIN))
    with pytest.raises(ValueError, match="dangling-parent"):
        example["append"](store, "b", rows_of(BROKEN.original))
    assert list(store) == ["a"]


def test_a_utf16_file_is_advised_the_rescue_that_reads_it():
    path = write("wide.jsonl", PLAIN.decode().encode("utf-16"))
    assert report("show", path)["next"] == ["transcript-doctor", "rescue", "wide.jsonl"]
    assert said(report("rescue", path)["path"]) == said(write("plain.jsonl", PLAIN))


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("name", DOCUMENTS)
def test_the_order_of_a_documents_keys_does_not_matter(name, indent):
    reordered = json.dumps(json.loads(healthy(name)), sort_keys=True, indent=indent)
    assert [each[:2] for each in said(write("sorted.json", reordered))] == [
        each[:2] for each in said(write(name, healthy(name)))
    ]


def test_a_document_that_only_mentions_a_sessions_keys_is_none():
    index = {"sessions": [{"projectHash": "a", "sessionId": "b", "messages": []}]}
    assert not transcript_doctor.scan(write("index.json", json.dumps(index, indent=2))).files


def test_a_document_with_old_mac_line_ends_is_not_taken_for_lines():
    assert findings(write("s.json", healthy("gemini-document.json").replace(b"\n", b"\r"))) == []


@pytest.mark.parametrize("verb", ["scan", "show", "export"])
def test_a_code_fence_around_a_document_is_named(verb):
    result = run(verb, write("s.json", b"```json\n" + healthy("tunacode.json") + b"\n```\n"))
    assert (result.exit_code, "code fence" in result.stderr) == (2, True)


@pytest.mark.parametrize("agent", ["plain", "codex", "copilot", "gemini", "qwen"])
def test_rescue_with_a_project_puts_the_session_where_its_client_looks(agent):
    new = report("rescue", write("store/rows.json", as_array(healthy(agent))), "--project", ".")
    assert [each["path"] for each in report("list")["sessions"]] == [new["path"]]
