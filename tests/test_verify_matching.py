"""Which messages a request holds, when they repeat each other or the client has changed them."""

from random import Random

import pytest
import rollouts
from conversations import Chat, dumps
from stand_ins import messages_of
from support import write

from transcript_doctor import registry
from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.sessions.resolve import Target, open_session
from transcript_doctor.verification.comparison import compare

IMAGE = {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "AAAA"}}
LOG = "\n".join(f"test {number} passed" for number in range(100))


def talk(*texts):
    made = Chat(Random(0), "2.1.358")
    for at, text in enumerate(texts):
        (made.say if at % 2 else made.user)(text)
    return made


def user(content):
    return {"role": "user", "content": content}


def assistant(content):
    return {"role": "assistant", "content": content}


def outcome(made, *messages):
    """The missing lines, and whether the model agrees."""
    driver = registry.driver_for("claude-code")
    blocks = [block for message in messages for block in driver.blocks(message)]
    with open_session(Target(str(write("s.jsonl", b"".join(map(dumps, made.rows)))))) as session:
        comparison = compare(Analysis(session, "2.1.358"), driver, blocks)
    return comparison.missing_lines, comparison.as_modelled


@pytest.mark.parametrize("wrap", ["{}", "<time>noon</time>\n\n{}\n\n<note>Be brief.</note>", "[Mon 10:00] {}"])
@pytest.mark.parametrize(
    ("kept", "missing"), [((0, 1, 2), []), ((1, 2), [1, 2]), ((0, 1), [5, 6]), ((2,), [1, 2, 3, 4])]
)
def test_a_repeated_prompt_counts_once_for_each_time_that_it_is_sent(wrap, kept, missing):
    made = talk("go on", "First.", "go on", "Second.", "go on", "Third.")
    replies = ["First.", "Second.", "Third."]
    sent = [message for at in kept for message in (user(wrap.format("go on")), assistant(replies[at]))]
    assert outcome(made, *sent) == (missing, not missing)


def test_a_short_prompt_is_not_found_inside_other_words_or_in_a_reply():
    made = talk("no", "Then I stop.", "go on", "no")
    reminder = user("<system-reminder>There is no need to know this.</system-reminder>")
    assert outcome(made, reminder, assistant("Then I stop."), user("go on"), assistant("no"))[0] == [1]


def test_a_prompt_that_the_client_quotes_elsewhere_does_not_stand_for_a_lost_one():
    made = talk("go on", "First.", "Test it", "Passed.", "Thanks", "Welcome.")
    reminder = user("<system-reminder>\nThe user sent this while you worked:\ngo on\n</system-reminder>")
    sent = messages_of(made.rows[2:])
    assert outcome(made, *sent[:2], reminder, *sent[2:])[0] == [1, 2]


def test_prompts_that_the_client_joins_or_tidies_are_loaded():
    made = talk("Fix the\ttotal \ud83d.\r\n\r\nPlease.  ")
    made.user("And the tax.")
    made.say("Done.")
    assert outcome(made, user("Fix the total \ufffd.\nPlease.\nAnd the tax."), assistant("Done.\n")) == ([], True)


def test_a_prompt_is_loaded_without_the_clients_own_addition():
    made = talk("<ide_opened_file>cart.py</ide_opened_file>\nFix it", "Done.")
    assert outcome(made, user("Fix it"), assistant("Done.")) == ([], True)


def test_a_summary_that_quotes_a_prompt_does_not_stand_for_it():
    prompt, made = "Please rewrite the checkout flow so that coupons apply once.", talk("Old", "Older")
    made.add("system", None, subtype="compact_boundary", logicalParentUuid=made.tip)
    summary = made.user(f"The user asked:\n{prompt}\nWe began.", isCompactSummary=True)["message"]
    made.user(prompt)
    made.say("Done.")
    assert outcome(made, summary, user(prompt), assistant("Done.")) == ([], True)
    assert outcome(made, summary, assistant("Done.")) == ([5], False)
    assert outcome(made, user("Old"), assistant("Older"), summary, user(prompt), assistant("Done.")) == ([], False)


def test_the_wrong_branch_is_no_pass_although_its_prompt_is_the_same():
    made = talk("Start", "Started.", "go on", "The rewound way.")
    made.user("go on", made.rows[1]["uuid"])
    made.say("The chosen way.")
    missing, as_modelled = outcome(made, *messages_of(made.rows[:4]))
    assert 6 in missing and not as_modelled


def test_media_and_thinking_count_without_being_compared():
    made = talk([IMAGE])
    made.reply({"type": "thinking", "thinking": "A cat.", "signature": "c2ln"}, {"type": "text", "text": "Nice."})
    made.user("Thanks")
    scaled = {**IMAGE, "source": {"data": "BB"}}
    assert outcome(made, user([scaled]), assistant("Nice."), user("Thanks")) == ([], True)
    assert outcome(made, assistant("Nice."), user("Thanks")) == ([1], False)
    assert outcome(made, user("Thanks")) == ([1, 2, 3], False)


@pytest.mark.parametrize(
    ("id", "text", "missing"),
    [
        ("toolu_1", f"{LOG[:200]}\n…900 tokens left out…\n{LOG[-200:]}", []),
        ("toolu_1", "[Old tool result content cleared]", []),
        ("rewritten_1", LOG, []),
        ("toolu_1", "[Tool result missing due to internal error]", [3]),
    ],
    ids=["shortened", "set-aside", "new-id", "made-up"],
)
def test_a_result_is_loaded_unless_the_client_made_one_up(id, text, missing):
    made = talk("Test it")
    made.result(*made.reply(made.call("toolu_1")), LOG)
    made.say("Passed.")
    result = user([{"type": "tool_result", "tool_use_id": id, "content": text}])
    assert outcome(made, user("Test it"), assistant([made.call(id)]), result, assistant("Passed."))[0] == missing


def test_a_result_of_only_an_image_is_loaded_as_the_clients_note_on_it():
    note = {"type": "function_call_output", "call_id": "call_1", "output": "image left out"}
    rows = [rollouts.user("Look"), *rollouts.call(output=[{"type": "input_image", "image_url": "https://x.test/a"}])]
    driver = registry.driver_for("codex")
    blocks = [block for item in (rows[0]["payload"], rows[1]["payload"], note) for block in driver.blocks(item)]
    with open_session(Target(str(rollouts.save(rollouts.paginated(*rows))))) as session:
        assert compare(Analysis(session), driver, blocks).loaded == 3


def test_a_call_that_never_got_its_result_may_be_dropped_or_sent():
    made = talk("Test it")
    (row,) = made.reply(made.call())
    assert outcome(made, user("Test it")) == outcome(made, user("Test it"), row["message"]) == ([], True)


@pytest.mark.parametrize("seed", range(15))
def test_any_lost_beginning_is_named_exactly_among_few_distinct_words(seed):
    random = Random(seed)
    made = talk(*(random.choice(["yes", "ok", "yes\nok then"]) for _ in range(2 * random.randint(1, 15))))
    cut = 2 * random.randrange(len(made.rows) // 2)
    assert outcome(made, *messages_of(made.rows[cut:])) == (list(range(1, cut + 1)), not cut)
