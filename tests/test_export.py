"""`export` gives whole text, wherever it survives, and it stays text."""

import json
import re
from html.parser import HTMLParser
from pathlib import Path

import pytest
from conversations import MARKER, dumps
from homes import broken, chat, exchange, exported, markers, remember, save
from sketches import sketch
from support import CASES, FIXTURES, run, write

HOSTILE = (
    '<script>alert(1)</script><img src="//x" onerror="alert(2)"> ![a](https://x/a.png) [b](javascript:alert(3))\n'
    "```\n## User\n</pre></details><style>@import 'x'</style> \x1b]0;title\x07 \u202e"
)


def found(name):
    return [(each["role"], each["source"], each["text"]) for each in exported(name) if each["source"] != "transcript"]


def test_each_message_is_whole_and_has_its_status():
    made = chat(turns=0)
    exchange(made, essay := "é " * 5000 + "THE END")
    made.tip = made.new_id()
    made.clock = made.clock.replace(year=made.clock.year + 1, day=1)
    exchange(made)
    messages = exported(path := save(made))
    assert [(each["line"], each["role"], each["status"]) for each in messages] == [
        (1, "user", "lost"),
        (2, "assistant", "lost"),
        (3, "user", "resumed"),
        (4, "assistant", "resumed"),
    ]
    assert essay in messages[0]["text"] and essay in run("export", path).stdout
    assert (markers(path, "lost"), markers(path, "resumed")) == (made.live[:2], made.live[2:])


def test_calls_results_and_thinking_are_there_too():
    made = chat(turns=0)
    for _ in range(8):
        made.turn()
    assert {marker[0] for marker in made.live} == set("UAKPR")
    for format in ("markdown", "html"):
        assert set(MARKER.findall(run("export", save(made), "--format", format).stdout)) == set(made.live)


def test_text_is_read_from_torn_lines_with_its_speaker():
    made = chat()
    prompt, reply = dumps(made.user('half of a "prompt"\nand mo~re')), dumps(made.say("the end~ of a long reply"))
    made.rows[-2:] = [prompt.partition(b"~")[0] + b"\0" * 99 + reply.partition(b"~")[2]]
    assert found(save(made)) == [
        ("user", "torn line", 'half of a "prompt"\nand mo'),
        ("unknown", "torn line", " of a long reply"),
    ]


def test_a_tear_inside_an_escape():
    made = chat()
    made.rows[-1] = dumps(made.say("café")).partition(b"u00e9")[0] + b"u00"
    assert found(save(made)) == [("assistant", "torn line", "caf")]


def test_prompts_that_survive_only_elsewhere_are_labelled_with_their_source():
    made = chat()
    content = [{"type": "text", "text": text} for text in ("<system-reminder>x</system-reminder>", "Only sent")]
    made.rows.append({"type": "api-request-blob", "sessionId": "s", "message": {"role": "user", "content": content}})
    pasted = {"1": {"type": "text", "content": "a log"}}
    remember(made, made.live[0], "Read [Pasted text #1 +9 lines]", "/model", "Only sent", pastedContents=pasted)
    assert found(save(made)) == [("user", "request blob", "Only sent"), ("user", "history.jsonl", "Read a log")]


def test_what_a_repair_removed_is_still_read_from_its_backup():
    made = chat()
    made.rows[-1] = dumps(made.user("words that were torn")).partition(b" torn")[0]
    assert run("repair", path := save(made)).exit_code == 0
    assert found(path) == [("user", "backup", "words that were")]


def test_a_deleted_session_gives_its_prompts_or_its_backup():
    forgotten, backed_up = chat(45), broken()
    remember(forgotten, "first", "second")
    run("repair", path := save(backed_up))
    path.unlink()
    assert [text for *_, text in found(forgotten.session)] == ["first", "second"]
    assert [text for *_, text in found(backed_up.session)] == backed_up.live


class Tags(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes = [], set()
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes.update(name for name, _ in attributes)


@pytest.fixture
def hostile():
    made = chat(turns=0)
    made.user(HOSTILE)
    call = made.reply({"type": "text", "text": HOSTILE}, made.call() | {"name": HOSTILE[:40], "input": {"a": HOSTILE}})
    made.result(call[1], HOSTILE)
    return save(made, title=HOSTILE, cwd=HOSTILE)


def test_the_page_runs_and_loads_nothing(hostile):
    page = run("export", hostile, "--format", "html").stdout
    parsed = Tags(page)
    assert not {"script", "img", "link", "iframe"} & set(parsed.tags) and parsed.tags.count("style") == 1
    assert parsed.attributes <= {"class", "lang", "charset", "http-equiv", "content", "name", "id", "href"}
    assert re.findall(r'href="(.*?)"', page) == ["#at-1"]
    assert "&lt;script&gt;alert(1)" in page and not re.search("[\x1b\u202e]", page)


def test_no_format_lets_a_terminal_obey_the_text(hostile):
    text = run("export", hostile).stdout
    assert not re.search("[\x1b\u202e]", text + run("list").stdout + run("export", hostile, "--format", "json").stdout)
    assert exported(hostile)[0]["text"] == HOSTILE


def test_the_page_marks_lost_turns_and_folds_the_rest():
    lost = run("export", FIXTURES / "dangling-parent/mid-file/input.jsonl", "--format", "html").stdout
    assert 'badge">lost<' in lost and '<details class="call">' in lost
    rewound = run("export", FIXTURES / "healthy/rewind.jsonl", "--format", "html").stdout
    assert 'badge">lost<' not in rewound and '<details class="aside"><summary><b>On another' in rewound


def test_output_never_overwrites():
    path = save(chat())
    before = path.read_bytes()
    assert run("export", path, "--output", "s.md").exit_code == 0
    assert Path("s.md").read_text("utf-8") == run("export", path).stdout
    assert (run("export", path, "--output", path).exit_code, path.read_bytes()) == (2, before)
    assert "No such file" in run("export", path, "--output", "absent/s.md").stderr


@pytest.mark.parametrize("case", [case for case in CASES if "not-utf8" not in case.name], ids=str)
def test_every_damaged_fixture_can_be_exported_and_rescued_or_says_why_not(case):
    path = case.copy()
    assert len(json.loads(run("export", path, "--format", "json").stdout)["messages"]) >= case.expected["resumed"] // 2
    assert run("export", path, "--format", "html").stdout.endswith("</html>\n")
    result = run("rescue", "--unsafe", path)
    assert (result.exit_code == 0 or "`export`" in result.stderr) and path.read_bytes() == case.original


def test_a_subagents_file_can_be_read():
    assert exported(write("agent-1.jsonl", (FIXTURES / "healthy/subagent.jsonl").read_bytes()))


def test_an_image_that_a_tool_returned_is_named():
    content = b'[{"type":"text","text":"R1"},{"type":"image","source":{"type":"base64","data":"QUJD"}}]'
    path = write("s.jsonl", sketch("U1, C1, R1, A1").replace(b'"content":"R1"', b'"content":' + content))
    assert exported(path)[2]["text"] == "R1\n\n[image]"


def test_the_page_has_an_index_of_prompts_and_folds_summaries_and_the_clients_text():
    rows = sketch("U1, A1, B1, S1, U2 text=<system-reminder>x</system-reminder>U2, A2")
    page = run("export", write("s.jsonl", rows), "--format", "html").stdout
    links = re.findall(r'href="#(.*?)">(.*?)</a>', page)
    assert [text for _, text in links] == ["U1", "Summary of earlier turns", "U2"]
    assert [anchor for anchor, _ in links] == re.findall(r' id="(.*?)"', page)
    assert "<details><summary>S1" in page and '<details class="client"><summary><b>Client: reminder' in page


def test_the_markdown_begins_with_the_title_the_project_and_the_dates():
    markdown = run("export", save(made := chat(), project="/srv/shop", title="Coupon totals")).stdout
    assert markdown.startswith("# Coupon totals\n\n- Agent: Claude Code\n- Project: /srv/shop\n- Dates: ")
    assert f"{made.clock:%Y-%m-%d %H:%M} UTC" in markdown and "Left out" not in markdown
