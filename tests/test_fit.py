"""`--fit` gives up media, then old tool output, then the oldest turns, and marks each cut."""

import json
import re
from pathlib import Path
from random import Random

import pytest
import rollouts
from claude_rows import call, compaction, media, png, reply, result, row, saved, text, user
from homes import exported
from support import CASES, FIXTURES, findings, names, report, run, write

from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.conversation import budget
from transcript_doctor.conversation.fit import separable_turns
from transcript_doctor.conversation.order import places_of
from transcript_doctor.conversation.reading import messages_at
from transcript_doctor.conversation.size import resumed_tokens, row_tokens, text_tokens
from transcript_doctor.sessions.resolve import Target, open_session

LOG = "a line of the build log\n" * 170  # about 1,000 tokens
PICTURE = media(png(8, 8, padding=9000))
_TEXT = re.compile(rb'("(?:text|content|output|message|summary|\w+Content)": ?")(\w[\w ,.?-]*)"')


def tool_turns(number, output=LOG, prompt=""):
    rows = []
    for first in range(1, 4 * number, 4):
        rows += [user(first, first - 1 or None, f"Question {first} {prompt}"), call(first + 1, first)]
        rows += [result(first + 2, first + 1, f"Output {first} {output}"), reply(first + 3, first + 2)]
    return rows


def tokens(path):
    with open_session(Target(str(path))) as session:
        return resumed_tokens(Analysis(session))


def said(path):
    return [message["text"] for message in exported(path, "--only", "resumed")]


def fitted(path, size, *flags):
    """The new session's text, and the number of each thing that was left out."""
    before = path.read_bytes()
    done = report("rescue", path, "--fit", size, *flags)
    assert path.read_bytes() == before and findings(done["path"]) == [] and tokens(done["path"]) <= size
    return "\n".join(said(done["path"])), {each["what"]: each["count"] for each in done["left_out"]}


def test_a_session_that_fits_loses_nothing():
    path = saved(tool_turns(3))
    assert fitted(path, 5000) == ("\n".join(said(path)), {})


def test_media_goes_before_tool_output():
    rows = tool_turns(3)
    rows[4] = user(5, 4, [text("Look"), PICTURE])
    new, left_out = fitted(saved(rows), 3500)
    assert left_out == {"images and other media": 1} and "An image or a file was left out" in new
    assert new.count(LOG) == 3


def test_the_oldest_tool_output_goes_before_any_turn():
    new, left_out = fitted(saved(tool_turns(5)), 2500)
    assert left_out == {"tool outputs": 3} and new.count("[Tool output of about") == 3
    assert re.findall(r"Output \d+", new) == ["Output 13", "Output 17"] and new.count("Question") == 5


def test_one_heavy_output_does_not_cost_the_older_ones():
    rows = tool_turns(4)
    rows[10] = result(11, 10, LOG * 50, toolUseResult={"stdout": LOG * 50})
    done = report("rescue", saved(rows), "--fit", "5k")
    assert [each["count"] for each in done["left_out"]] == [1] and Path(done["path"]).stat().st_size < 25_000


def test_one_heavy_prompt_does_not_cost_the_older_turns():
    rows = tool_turns(4, output="")
    rows[8] = user(9, 8, f"Begin {LOG * 50} end")
    new, left_out = fitted(saved(rows), 2000)
    assert left_out == {"middle parts of long texts": 1}
    assert re.search(r"Question 1 .*Begin .*tokens were left out here.* end", new, re.DOTALL)


@pytest.mark.parametrize("flags", [[], ["--text-only"]])
def test_the_oldest_turns_go_last_and_the_summary_stays(flags):
    new, left_out = fitted(saved([*compaction(1), *_after(2, 6)]), 2500, *flags)
    assert left_out["oldest turns"] == 4 and "[4 turns before this one were left out" in new
    assert "Summary 2" in new and re.findall(r"Question \d+", new) == ["Question 11", "Question 13"]


def _after(parent, turns):
    prompts = range(parent + 1, parent + 2 * turns, 2)
    return [each for at in prompts for each in (user(at, at - 1, f"Question {at} {LOG}"), reply(at + 1, at))]


def test_a_last_turn_over_the_budget_is_cut_and_marked():
    new, _ = fitted(saved(tool_turns(1, output=LOG * 9, prompt=LOG * 3)), 500)
    assert "Question 1" in new and "Answer 4" in new and new.count("left out here") == 2


@pytest.mark.parametrize("command", [["rescue"], ["rescue", "--text-only"], ["export"]])
def test_a_budget_that_nothing_fits_is_an_error(command):
    path = saved(tool_turns(2, prompt=LOG))
    done = run(*command, path, "--fit", 5)
    assert (done.exit_code, done.stdout, names(".")) == (2, "", [path.name]) and "too small" in done.stderr


@pytest.mark.parametrize("value", ["plenty", "0", "-5", "1.5", "", "5kb", "0.0001k"])
def test_a_budget_that_is_no_number_is_refused(value):
    done = run("rescue", saved(tool_turns(1)), "--fit", value)
    assert done.exit_code == 2 and "such as 50k" in done.stderr


def test_media_is_kept_under_the_size_of_a_request_whatever_the_budget(monkeypatch):
    monkeypatch.setattr(budget, "MEDIA_BYTES", 30_000)
    rows = [each for at in (1, 3, 5) for each in (user(at, at - 1 or None, [text("See"), PICTURE]), reply(at + 1, at))]
    assert fitted(saved(rows), 100_000)[1] == {"images and other media": 1}


def test_the_sessions_own_counts_raise_the_estimate_and_are_then_cleared():
    rows = tool_turns(6)
    for at in range(1, len(rows), 2):
        rows[at]["message"]["usage"] = {"input_tokens": 20_000 + 2000 * ((at + 1) // 4)}
    path = saved(rows)
    assert 32_000 <= tokens(path) < 32_100
    assert fitted(path, 7000)[1] == {"tool outputs": 3}


def test_codex_and_copilot_keep_their_counts_in_events():
    counted = rollouts.event("token_count", info={"last_token_usage": {"input_tokens": 90_000}})
    codex = rollouts.save(rollouts.paginated(*rollouts.turn(1), counted))
    lines = (FIXTURES / "healthy/copilot.jsonl").read_text("utf-8").splitlines()[:10]
    usage = {"type": "session.usage_record", "data": {"usage": {"model": "any", "inputTokens": 90_000}}}
    lines.append(json.dumps(json.loads(lines[-1]) | usage | {"id": "b" * 32}))
    for path in (codex, write("s.jsonl", "\n".join([*lines, ""]))):
        assert 90_000 <= tokens(path) < 90_010 and fitted(path, 1000)[1] == {}


def test_a_large_attachment_goes_as_tool_output_does():
    attached = row(2, 1, "attachment", attachment={"type": "file", "content": LOG * 5})
    _, left_out = fitted(saved([user(1, None), attached, reply(3, 2), user(4, 3), reply(5, 4)]), 1000)
    assert left_out == {"attachments that the client added": 1}


def test_the_prompts_that_a_codex_compaction_keeps_can_go_one_by_one():
    kept = [rollouts.user(f"kept {number} {LOG}") for number in range(4)]
    compacted = rollouts.compacted(*kept, replacement_history_metadata=[{}] * 4)
    path = rollouts.save(rollouts.paginated(*rollouts.turn(1), compacted, *rollouts.turn(2)))
    new, _ = fitted(path, 2500)
    assert re.findall(r"(?:kept|ask) \d", new) == ["kept 2", "kept 3", "ask 2"]


@pytest.mark.parametrize("agent", ["gemini", "qwen"])
def test_a_picture_inside_a_result_goes_and_the_results_text_stays(agent):
    picture = {"inlineData": {"mimeType": "image/png", "data": "A" * 20_000}}
    lines = (FIXTURES / f"healthy/{agent}.jsonl").read_text("utf-8").splitlines()[: 10 if agent == "gemini" else 7]
    response = '"response":{"output":"R03-word"}'
    path = write("s.jsonl", "\n".join([*lines, ""]).replace(response, f'{response},"parts":[{json.dumps(picture)}]'))
    done = report("rescue", path, "--fit", 500)
    new = Path(done["path"]).read_text("utf-8")
    assert "inlineData" not in new and new.count("R03-word") == path.read_text("utf-8").count("R03-word")
    assert "An image or a file was left out" in new


def test_a_copilot_attachment_leaves_its_mark_in_the_prompt():
    lines = (FIXTURES / "healthy/copilot.jsonl").read_text("utf-8").splitlines()[:10]
    attached = json.dumps([{"type": "blob", "mimeType": "image/png", "data": "A" * 20_000}])
    prompt = '"content":"U01-word"'
    path = write("s.jsonl", "\n".join([*lines, ""]).replace(prompt, f'{prompt},"attachments":{attached}'))
    assert fitted(path, 500)[0].startswith("U01-word\n[An image or a file was left out")


@pytest.mark.parametrize("flags", [[], ["--text-only"]])
def test_an_export_fits_with_its_headings_and_ends_with_the_last_turn(flags):
    output = run("export", saved(tool_turns(30, prompt=LOG[:400])), "--fit", "2k", *flags).stdout
    assert 1400 < text_tokens(output) <= 2000 and "turns before this one were left out" in output
    assert output.rstrip().endswith("Answer 120")


def _fixtures():
    yield from (
        path for path in sorted((FIXTURES / "healthy").iterdir()) if path.stem not in ("metadata-only", "subagent")
    )
    repaired = {case.expected["format"]: case for case in CASES if case.flags == []}
    yield from (case.folder / "repaired.bytes" for case in repaired.values())


def _inflated(path, seed):
    """The fixture with longer texts. Equal texts stay equal, since some formats store a message twice."""

    def longer(found):
        padding = b" and so on" * int(Random(f"{seed}{found[2]}").paretovariate(0.8) % 200)
        return found[0] if found[2].startswith((b"API Error", b"No response")) else found[0][:-1] + padding + b'"'

    return write(f"{seed}/input{'.json' if path.suffix == '.json' else '.jsonl'}", _TEXT.sub(longer, path.read_bytes()))


@pytest.mark.parametrize("fixture", list(_fixtures()), ids=lambda path: path.relative_to(FIXTURES).as_posix())
def test_any_budget_that_holds_the_last_turn_gives_a_healthy_session_that_fits_and_keeps_it(fixture):
    random = Random(fixture.relative_to(FIXTURES).as_posix())
    path = _inflated(fixture, random.randrange(1000))
    with open_session(Target(str(path))) as session:
        turns = separable_turns(places_of(Analysis(session), ["resumed"]))
        *_, last = weights = [sum(row_tokens(session, place.row) for place in turn) for turn in turns]
        blocks = [block for place in turns[-1] for message in messages_at(session, place) for block in message.blocks]
    for flags, kinds in (([], ("text", "result")), (["--text-only"], ("text",))):
        size = last + 80 + int(sum(weights) * random.random() ** 2)  # marks and headings take up to 80 tokens
        done = json.loads(run("rescue", path, "--fit", size, *flags, "--format", "json").stdout)
        assert [each for each in findings(done["path"]) if " error " in each] == [] and tokens(done["path"]) <= size
        new = "\n".join(said(done["path"]))
        assert all(block.text in new for block in blocks if block.kind in kinds and block.role != "system")
