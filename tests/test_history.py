"""Shapes that are easy to misjudge."""

from random import Random

from conversations import Chat, dumps
from support import findings, resumed, run, write


def test_a_cycle_that_closes_just_below_the_tip():
    chat = Chat(Random(1), "2.1.358")
    chat.user("Run it twice")
    call = chat.reply(chat.call())[0]
    chat.result(call, "first")
    closing = chat.result(chat.reply(chat.call())[0], "second")
    chat.reply(chat.call())
    healthy, call["parentUuid"] = chat.bytes(), closing["uuid"]
    path = write("s.jsonl", chat.bytes())
    assert findings(path) == ["2 error parent-cycle safe-fix"]
    assert (run("repair", path).exit_code, path.read_bytes()) == (0, healthy)


def test_a_pointer_on_an_unanswered_call_is_no_rival_branch():
    chat = Chat(Random(1), "2.1.358")
    chat.user("Run it")
    reply = chat.say("Starting.")
    chat.reply(chat.call())
    chat.point()
    chat.user("Stop", reply["uuid"])
    chat.say("Stopped.")
    path = write("s.jsonl", chat.bytes())
    assert findings(path) == ["3 error wrong-tip safe-fix"]
    assert run("repair", path).exit_code == 0 and resumed(path)[-1] == "Stopped."


def test_a_prompt_taken_back_before_late_bookkeeping_stays_discarded():
    chat = Chat(Random(1))
    chat.user("Run it")
    reply = chat.say("Done.")
    chat.user("Now delete everyth")
    chat.add("system", reply["uuid"], subtype="turn_duration")
    chat.user("Now commit")
    chat.say("Committed.")
    assert findings(write("s.jsonl", chat.bytes())) == []


def test_an_abandoned_attempt_at_a_reply_stays_discarded():
    chat = Chat(Random(1))
    prompt = chat.user("Explain it")
    chat.say("The cou")
    chat.add("system", prompt["uuid"], subtype="api_error")
    chat.say("The coupon is applied twice.")
    assert findings(write("s.jsonl", chat.bytes())) == []


def test_a_prompt_sent_again_after_a_compaction_is_no_orphaned_retry():
    chat = Chat(Random(1))
    chat.turn()
    chat.user("Go on")
    chat.api_error()
    chat.add("system", None, subtype="compact_boundary")
    chat.user("A summary", isCompactSummary=True)
    chat.user("Go on")
    chat.say("Done.")
    assert findings(write("s.jsonl", chat.bytes())) == []


def test_a_torn_prompt_after_a_rewind_does_not_revive_the_dead_branch():
    chat = Chat(Random(1))
    chat.user("Run it")
    fork = chat.say("Done.")
    chat.user("Discarded")
    chat.say("Discarded too")
    torn = chat.user("Torn", fork["uuid"])
    chat.say("Kept")
    chat.rows[4] = dumps(torn)[:100] + b"\n"
    path = write("s.jsonl", chat.bytes())
    assert run("repair", path).exit_code == 0 and resumed(path) == ["Run it", "Done.", "Kept"]
