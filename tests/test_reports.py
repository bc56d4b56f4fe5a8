"""What the reports say, and that text from a transcript stays text in all of them."""

import json
import os
import random
import re
import subprocess
import sys
from contextlib import suppress
from urllib.parse import unquote

import pytest
from conversations import Chat, strand_a_reply
from homes import broken, save
from rich.cells import cell_len
from support import BROKEN, COMMAND, FIXTURES, PLAIN, Case, posix_only, report, run, write

from transcript_doctor.checking.results import Outcome
from transcript_doctor.report import terminal

HOSTILE = "::error::x [/bold] [red]y \x1b[2J\x9b\n::warning::z\r ##[error] \u202e %0A,"
any_bytes_as_a_name = pytest.mark.skipif(sys.platform != "linux", reason="only Linux takes any bytes as a name")


def on_terminal(*args, columns=80, **env):
    ours, theirs = pytest.importorskip("pty", reason="needs a pseudo-terminal", exc_type=ImportError).openpty()
    env = {**os.environ, "TERM": "xterm", "COLUMNS": str(columns), "PYTHONIOENCODING": "utf-8", **env}
    with subprocess.Popen([*COMMAND, *map(str, args)], stdout=theirs, stderr=theirs, env=env):
        os.close(theirs)
        output = b""
        with suppress(OSError):
            while block := os.read(ours, 1 << 16):
                output += block
    os.close(ours)
    return output.decode().replace("\r\n", "\n")


def without_styles(text):
    return re.sub(r"\x1b\[[\d;]*m", "", text)


@pytest.fixture
def hostile():
    if sys.platform == "win32":
        pytest.skip("Windows forbids such a file name")
    text = json.dumps(HOSTILE)[1:-1].encode()
    data = BROKEN.original.replace(b"Fix the checkout flow", text).replace(b"/home/dev/shop", text)
    return write(HOSTILE.replace("/", "") + ".jsonl", data)


@pytest.mark.parametrize(
    "command",
    [
        "scan",
        "show",
        "repair --dry-run",
        "repair",
        "undo",
        "scan --format json",
        "show --format json",
        "scan --format sarif",
    ],
)
def test_hostile_text_stays_text(hostile, command):
    for output in (
        without_styles(on_terminal(*command.split(), hostile, columns=200)),
        run(*command.split(), write(hostile, hostile.read_bytes())).output,
    ):
        assert not re.search(r"[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]|^\s*::|##\[", output, re.MULTILINE)


def test_markup_is_shown_as_it_is(hostile):
    assert '"::error::x [/bold] [red]y \\x1b[2J' in without_styles(on_terminal("scan", hostile, columns=300))
    assert json.loads(run("scan", "--format", "json", hostile).stdout)["files"][0]["path"] == str(hostile)


def test_github_annotations(hostile):
    (line,) = run("scan", "--format", "github", hostile).stdout.splitlines()
    assert re.fullmatch(r"::error file=[^:,\x00-\x1f]+,line=7,title=dangling-parent::[^\x00-\x1f]+", line)
    assert "%3A%3Aerror" in line and "%250A%2C" in line and "%0A" in line


def test_sarif(hostile):
    (result,) = (sarif := json.loads(run("scan", "--format", "sarif", hostile.resolve()).stdout)["runs"][0])["results"]
    place, rule = result["locations"][0]["physicalLocation"], sarif["tool"]["driver"]["rules"][result["ruleIndex"]]
    assert re.fullmatch(r"[\w%.-]+", place["artifactLocation"]["uri"])
    assert (unquote(place["artifactLocation"]["uri"]), place["region"]) == (str(hostile), {"startLine": 7})
    assert result["relatedLocations"][0]["physicalLocation"]["region"] == {"startLine": 6}
    assert rule["id"] == "dangling-parent" and "What repair does" in rule["help"]["markdown"]


@pytest.mark.parametrize("format", ["json", "sarif", "github"])
def test_machine_formats_quote_no_conversation(format):
    output = run("repair", "--dry-run", "--unsafe", "--strict", FIXTURES, "--format", format).stdout
    assert "orphaned-retry" in output
    assert not re.search("checkout|coupon|They pass|12\\.40", output)


@any_bytes_as_a_name
def test_a_file_name_that_is_not_unicode():
    write(os.fsdecode(b"caf\xe9.jsonl"), BROKEN.original)
    for format in ("text", "json", "github"):
        assert "xe9.jsonl" in run("scan", ".", "--format", format).stdout
    assert "caf%E9.jsonl" in run("scan", ".", "--format", "sarif").stdout


def test_scan_ranks_by_loss_and_ends_with_the_next_command():
    write("all/a-small.jsonl", Case("stranded-branch/stop-hook").original)
    write("all/b-large.jsonl", BROKEN.original + b'{"type":"custom-title","customTitle":"Coupons","sessionId":"s"}\n')
    write("all/healthy.jsonl", PLAIN)
    lines = run("scan", "all").stdout.splitlines()
    assert [line.replace(os.sep, "/") for line in lines if "jsonl" in line] == [
        'all/b-large.jsonl  "Coupons"',
        'all/a-small.jsonl  "Fix the checkout flow"',
    ]
    assert '  first lost prompt, line 1: "Fix the checkout flow"' in lines
    assert lines[-2:] == ["3 transcripts: 1 healthy, 2 damaged.", "To restore 7 messages: transcript-doctor repair all"]


def test_warnings_do_not_crowd_out_the_damage():
    for number in range(9):
        Case("null-parent/tokens-fall").copy(str(number))
    output = run("scan", ".").stdout
    assert output.count("null-parent") == 5 and "Only warnings in 4 more transcripts" in output
    assert run("scan", "--strict", ".").stdout.count("null-parent") == 9


@posix_only("it expects the commands of a POSIX shell")
def test_repair_says_how_to_go_on_and_what_it_withheld():
    output = run("repair", BROKEN.copy()).stdout
    assert "repaired: resume loads 8 of 8 messages, up from 2" in output
    assert "backup: case/input.jsonl.1.td-backup" in output and "transcript-doctor undo case/input.jsonl" in output
    id = "0b0e6e1c-52a7-4c3e-9d57-3f1c2a9e8b10"
    assert f"cd /home/dev/shop && claude --resume {id}\n" in run("repair", write(f"{id}.jsonl", BROKEN.original)).stdout
    assert "without --unsafe" in run("repair", Case("empty-text/prompt").copy("a")).stdout
    assert "without --tip" in run("repair", Case("competing-tips/pointer-on-the-other-branch").copy("b")).stdout


def test_show_gives_a_tip_that_works():
    path = Case("competing-tips/pointer-on-the-other-branch").copy()
    output = run("show", path).stdout
    assert len(set(re.findall(r"--tip (\w+)  line", output))) == 2
    (command,) = re.findall(r"transcript-doctor (repair --tip .*)", output)
    assert run(*command.replace('"', "").split()).exit_code == run("scan", path).exit_code == 0


def test_show_tells_the_parts_apart_without_colour():
    write(
        "s.jsonl",
        (FIXTURES / "healthy/rewind.jsonl").read_bytes()
        + b"".join(Case("progress-tip/stale-parent").original.splitlines(True)[8:9])
        .replace(b'"uuid":"', b'"uuid":"p')
        .replace(b"T10", b"T11"),
    )
    output = on_terminal("show", "s.jsonl", "--client", "2.1.81", NO_COLOR="1")
    assert not re.search(r"\x1b\[[\d;]*3\dm", output)
    for part in (
        "● resumed   lines 1-2",
        "✗ lost      lines 3-6",
        "○ discarded lines 7-8",
        "! line 11: progress-tip",
        "▶ tip of",
    ):
        assert part in without_styles(output)


def test_many_faults_are_folded():
    chat = Chat(random.Random(1))
    for _ in range(300):
        for step in (chat.turn, chat.turn, chat.rewind):
            step()
        strand_a_reply(chat)
        chat.rewind_points.clear()
    path = write("long.jsonl", chat.bytes())
    assert len(run("scan", path).stdout.splitlines()) < 12
    assert len(on_terminal("show", path).splitlines()) < 80
    (file,) = report("scan", path)["files"]
    assert (len(file["findings"]), sum(finding["occurrences"] for finding in file["findings"])) == (20, 300)
    assert len(run("repair", path).stdout.splitlines()) < 40
    assert run("scan", path).exit_code == 0


def test_prose_fits_the_terminal():
    Case("orphaned-retry/stale-progress").copy()
    for verb in ("scan", "show"):
        assert max(map(len, without_styles(on_terminal(verb, "case/input.jsonl")).splitlines())) <= 80


def test_a_progress_bar_shows_only_on_a_terminal(monkeypatch, capsys):
    outcomes = [Outcome(path) for path in "abc"]
    monkeypatch.setattr(terminal, "_QUIET_SECONDS", -1)
    monkeypatch.setenv("TERM", "xterm")
    assert list(terminal.with_progress(iter(outcomes), ["a", "b", "c"])) == outcomes
    assert capsys.readouterr() == ("", "")
    monkeypatch.setattr("sys.stderr.isatty", lambda: True)
    assert list(terminal.with_progress(iter(outcomes), ["a", "b", "c"])) == outcomes
    assert "Reading transcripts" in capsys.readouterr().err


def test_todays_client_leads_and_older_loss_is_labelled():
    Case("progress-tip/stale-parent").copy("old"), Case("stranded-branch/stop-hook").copy("today")
    output = run("scan", ".").stdout
    assert output.startswith("today" + os.sep) and "older releases load only 2 of 8 messages" in output
    assert "To restore 1 message:" in output


def test_many_damaged_files_get_a_line_each_with_the_worst_last():
    for number in range(9):
        Case("stranded-branch/stop-hook").copy(f"small-{number}")
    BROKEN.copy("large")
    lines = run("scan", ".").stdout.splitlines()
    assert len(lines) == 14 and f"6 of 8 lost  large{os.sep}input.jsonl  dangling-parent" in lines[9]
    assert len(run("repair", ".").stdout.splitlines()) == 12


def test_list_and_scan_fit_a_terminal_and_name_sessions_by_id():
    for number in range(5):
        save(made := broken(28), project="/gone/" + "long" * 9, title=f"{number} 会话 " * 30, entrypoint="sdk-ts")
    for verb in ("list", "scan"):
        output = without_styles(on_terminal(verb))
        assert max(map(cell_len, output.splitlines())) <= 80 and made.session[:8] in output


def test_the_question_of_a_bare_repair_shows_titles():
    save(broken(), title="Coupon totals")
    assert '"Coupon totals"' in run("repair", input="n\n").stderr


@pytest.mark.parametrize(
    "name",
    [
        "-a b'$x.jsonl",
        "new\nline\x1b.jsonl",
        pytest.param("caf\udce9.jsonl", marks=any_bytes_as_a_name),
        "~/é 会.jsonl",
    ],
)
@posix_only("needs bash, and names that Windows forbids")
def test_a_printed_command_works_when_pasted(name, scratch_home):
    path = write(os.path.expanduser(name), BROKEN.original)
    printed = run("scan", path).stdout.rpartition("transcript-doctor ")[2]
    subprocess.run(["bash", "-c", f'"$@" {printed}', "bash", *COMMAND], check=True, capture_output=True)
    assert path.read_bytes() == BROKEN.repaired
