"""The next command that `show` gives: it is the least destructive, it cures, and no other command contradicts it."""

import shlex
from pathlib import Path

import claude_rows
import pytest
from chats import exported
from failures import AGENTS, LOG, Claude, Copilot, Pi, Qwen, failing, follow_advice, next_flags, rules, with_text
from support import BROKEN, CASES, report, run

from transcript_doctor.checking import advice, trials
from transcript_doctor.planning.plan import Plan


def spoken(markers):
    return [marker for marker in markers if marker[0] != "R"]


def last_command(output):
    return shlex.split(output.rpartition("transcript-doctor ")[2])


@pytest.mark.parametrize("agent", AGENTS)
def test_an_unknown_cause_is_cured_by_plain_text_and_no_turn_is_cut(agent):
    chat = failing(agent().turn(1).turn(), "400 no")
    path = chat.save()
    assert next_flags(path) == ["rescue", "--text-only"] and "--before" in run("show", path).stdout
    assert spoken(exported(follow_advice(path))) == spoken(chat.live)


@pytest.mark.parametrize("agent", AGENTS)
def test_a_heavy_row_is_named_and_fitting_gives_up_only_that_row(agent):
    chat = failing(agent().turn(1).turn(), "400 prompt is too long: 23000 tokens > 20000 maximum")
    shown = report("show", path := with_text(chat, "R03-word", LOG * 2000))
    assert shown["next"][1:-1] == ["rescue", "--fit", "12k"] and shown["tokens"] > 20_000
    assert b"R03-word compiling" in path.read_bytes().splitlines()[shown["heaviest"][0]["line"] - 1]
    cured = follow_advice(path)
    assert report("show", cured)["tokens"] <= 12_000 and spoken(exported(cured)) == spoken(chat.live)


def test_where_media_is_to_blame_the_text_stays_whole():
    chat = Pi()
    chat.prompt([claude_rows.text(chat.say("U")), {"type": "image", "mimeType": "image/png", "data": "A" * 900_000}])
    chat.reply(chat.say("A"))
    path = with_text(failing(chat.turn(1).turn(), "413 Request Entity Too Large"), "R05-word", LOG * 1000)
    text = Path(follow_advice(path)).read_text("utf-8")
    assert "AAAA" not in text and text.count("compiling") == 1000


def test_a_blocked_prompt_is_left_behind_but_a_blocked_tool_output_costs_no_prompt():
    chat = failing(Claude().turn(1), "this appears to violate our Usage Policy")
    assert exported(follow_advice(chat.save())) == spoken(chat.live[:-2])
    chat = Copilot().turn()
    chat.prompt(chat.say("U"))
    chat.use_tools(chat.say("P"), ["call_1"])
    chat.fail("400 content_filter")
    assert exported(follow_advice(failing(chat, "400 content_filter").save())) == spoken(chat.live)


def test_plain_text_is_not_advised_where_it_would_change_nothing():
    assert next_flags(failing(Claude(), "400 no").save()) is None
    chat = failing(Claude().turn(), "400 no")
    chat.add({"type": "custom-title", "customTitle": "Coupons (rescued)"})
    assert next_flags(chat.save()) is None and "settings" in run("show", chat.save()).stdout
    assert next_flags(with_text(chat, "A02-word", LOG * 4000))[:2] == ["rescue", "--fit"]


def test_a_refused_model_needs_another_model_and_no_command_of_ours():
    output = run("show", path := failing(Claude().turn(), "400 unknown model large-1").save()).stdout
    assert next_flags(path) is None and "--model" in output and "rescue" not in output


def test_a_healthy_session_has_no_next_command_but_hears_of_the_last_resort():
    shown = report("show", path := Claude().turn(1).save())
    assert shown["next"] is None and shown["heaviest"] == [] and "rescue --text-only" in run("show", path).stdout


def test_a_repair_that_would_not_end_the_refusals_is_not_advised():
    chat = failing(Claude().turn().turn(), "400 no")
    chat.glue(1)
    path = chat.save()
    assert next_flags(path) == ["rescue", "--text-only"]
    assert last_command(run("scan", path).stdout)[:2] == ["rescue", "--text-only"]


def test_an_error_that_no_api_minds_does_not_explain_the_refusals():
    chat = Pi().turn()
    for _ in range(2):
        chat.message("user", "Once more", idempotencyKey="k")
    path = failing(chat, "400 no").save()
    assert "error duplicate-user-turn" in rules(path) and next_flags(path) == ["rescue", "--text-only"]


def test_a_rescue_that_would_copy_a_refused_item_is_not_advised():
    chat = Qwen().turn(1).turn()
    chat.row("P02")["message"]["parts"][1]["functionCall"]["name"] = ""
    failing(chat, "400 tool name is empty").glue(0)
    assert next_flags(chat.save()) == ["rescue", "--text-only"]


def test_a_repair_that_its_proof_withholds_is_not_advised(monkeypatch):
    monkeypatch.setattr(
        trials, "plan_repair", lambda analysis, faults, _: Plan(analysis, faults, objection="lose a row")
    )
    assert next_flags(BROKEN.copy()) == ["rescue"]


def test_a_scan_leaves_the_trials_of_a_large_file_to_show(monkeypatch):
    monkeypatch.setattr(advice, "_LARGEST_TRIAL", 0)
    assert last_command(run("scan", BROKEN.copy()).stdout)[0] == "repair"
    chat = failing(Claude().turn().turn(), "400 no")
    chat.glue(1)
    assert last_command(run("scan", chat.save()).stdout)[0] == "show"


_DAMAGED = [case for case in CASES if any(" error " in finding for finding in case.expected["findings"])]
_ONE_OF_EACH_RULE = {case.name.partition("/")[0]: case for case in _DAMAGED if len(case.original) < 100_000}
del _ONE_OF_EACH_RULE["not-utf8"]  # `show` cannot open it


@pytest.mark.parametrize("case", _ONE_OF_EACH_RULE.values(), ids=str)
def test_scan_and_show_agree_and_their_command_works(case):
    command = report("show", path := case.copy())["next"][1:]
    assert last_command(run("scan", path).stdout) in (command, ["show", command[-1]])
    assert run(*command).exit_code == 0
