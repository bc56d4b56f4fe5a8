"""`show` tells of a failed last request, also where that is no finding."""

import pytest
from failures import AGENTS, LOG, Pi, failing, follow_advice, next_flags, rules, with_text
from homes import notes
from support import report, run


@pytest.mark.parametrize("agent", AGENTS)
def test_one_refusal_for_size_is_enough_for_advice(agent):
    path = with_text(failing(agent().turn(1).turn(), "400 prompt is too long", times=1), "R03-word", LOG * 1000)
    assert rules(path) == [] and "request-failed" in notes(path) and next_flags(path)[:2] == ["rescue", "--fit"]
    assert "request-failed" not in notes(follow_advice(path))


@pytest.mark.parametrize("words", ["Connection error.", "400 Your credit balance is too low", "The moon is full"])
def test_other_errors_are_noted_without_their_words_until_the_model_answers(words):
    chat = failing(Pi().turn(1), words)
    path = chat.save()
    assert rules(path) == [] and next_flags(path) is None and words not in run("show", path, "--format", "json").stdout
    assert len(report("list", "--in", ".", "--note", "request-failed")["sessions"]) == 1
    assert "request-failed" not in notes(chat.turn().save())


def test_a_finding_needs_no_note():
    assert "request-failed" not in notes(failing(Pi().turn(1), "400 no").save())
