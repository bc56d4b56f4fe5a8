"""Accidents in combination, judged by the generator's truth and never by the product's idea of the history.

Set ACCIDENTS to run more of them.
"""

import os
from collections import Counter
from random import Random

import pytest
from accidents import CLAUDE_CODE, EVERY_AGENT, PI, speeches, wrecked
from conversations import MARKER, VERSIONS
from pi_conversations import healthy
from support import write

from transcript_doctor import read, repair, scan
from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.sessions.open import sessions_in
from transcript_doctor.storage.source import open_source

TRIALS = int(os.environ.get("ACCIDENTS", "400"))


def loaded(path, clients):
    """For each client, the markers of the prompts, replies and summaries that it sends, in order."""
    views = {client: [] for client in clients}
    with open_source(str(path)) as source:
        for session in sessions_in(str(path), source):
            for client in clients:
                sent = b"".join(map(session.raw, Analysis(session, client).newest.resumed.rows))
                views[client] = [marker for marker in MARKER.findall(sent.decode()) if marker[0] in "UAPS"]
    return views


def outcomes(seed, agent):
    """Asserts that no harm was done. Yields what else happened, some of which no file can rule out."""
    wreck = wrecked(Random(seed), 1 + seed % 3, agent)
    chat, survivors = wreck.chat, wreck.survivors()
    clients = VERSIONS[VERSIONS.index(chat.version) :] if agent is CLAUDE_CODE else [None]
    path = write(f"{chat.session}.jsonl", wreck.bytes())
    truth = [marker for marker in chat.live if marker in survivors and marker[0] in "UAPS"]

    before = loaded(path, clients)
    assert not repair(path, backup=False).failures, seed
    repaired, after = path.read_bytes(), loaded(path, clients)

    assert survivors <= set(MARKER.findall(repaired.decode(errors="replace"))), f"{seed} deletes"
    # A safe fix may add a row with no words, such as the call for a result that has lost its own.
    own = {speech for speech in speeches(repaired) if speech[1:] and not wreck.strangers.intersection(speech)}
    assert own <= speeches(chat.bytes()) | speeches(wreck.bytes()), f"{seed} invents"
    is_joined = False
    for client in clients:
        had, has = set(before[client]), set(after[client])
        assert had.intersection(truth) <= has, f"{seed} loses"
        is_joined |= bool(has.intersection(truth) and (has - had) & wreck.strangers)
        assert is_in_order(after[client], truth) or not is_in_order(before[client], truth), f"{seed} reorders"
    # Only the header names a session of pi, so without it nothing shows where the other session ends.
    assert not (is_joined and chat.session.encode() in wreck.bytes()), f"{seed} joins"
    repair(path, backup=False)
    assert path.read_bytes() == repaired, f"{seed} does not settle"

    was_cut, is_cut = (any(set(truth) - set(view) for view in views.values()) for views in (before, after))
    if is_joined:
        yield "joined"
    if was_cut:
        yield "cut off"
    if was_cut and not is_cut:
        yield "mended"
    if is_cut and not any(file.findings for file in scan(path).files):
        yield "missed"
    if truth and any(chat.dead & (set(after[client]) - set(before[client])) for client in clients):
        yield "revived"


def is_in_order(markers, truth):
    return [marker for marker in markers if marker in truth] == [marker for marker in truth if marker in markers]


@pytest.mark.parametrize(
    ("agent", "trials", "misjudged"), [(CLAUDE_CODE, TRIALS, 0.02), (PI, TRIALS // 2, 0.05)], ids=["Claude Code", "pi"]
)
def test_a_safe_repair_does_no_harm_and_mends_most(agent, trials, misjudged):
    counts = Counter(outcome for seed in range(trials) for outcome in outcomes(seed, agent))
    assert counts["mended"] >= 0.8 * counts["cut off"] > 0, counts
    # Damage can destroy the only sign of a rewind, of a compaction or of a second session.
    assert counts["missed"] + counts["revived"] + counts["joined"] <= misjudged * trials, counts


def test_an_undamaged_conversation_of_pi_is_healthy_and_loads_as_its_generator_says():
    for seed in range(30):
        chat = healthy(Random(seed))
        path = write("s.jsonl", chat.bytes())
        assert loaded(path, [None])[None] == [marker for marker in chat.live if marker[0] in "UAPS"], seed
        assert not scan(path).files[0].findings, seed


def exported(path, agent):
    """The markers in all that `export` gives, and those in the messages that it calls resumed."""
    messages = list(read(path))
    texts = [each.text for each in messages], [each.text for each in messages if each.status == "resumed"]
    return tuple(set(agent.marker.findall(" ".join(each))) for each in texts)


def unaccounted(seed, agent):
    """Asserts that a safe repair did no harm. Yields each way in which surviving text was left out in silence."""
    wreck = wrecked(Random(seed), seed % 4, agent)
    path = write(agent.path, wreck.bytes())
    truth = {marker for marker in wreck.survivors().intersection(wreck.chat.live) if marker[0] in "UAPS"}
    found = scan(path, skip_others=False)
    if found.failures:  # Too little is left to tell which agent wrote it, and the scan fails for that reason.
        return
    (file,), (everything, before) = found.files, exported(path, agent)
    assert seed % 4 or (file.health, truth - before) == ("healthy", set()), f"{seed} is undamaged"
    if truth - everything:
        yield "not exported"
    if truth - before and file.health == "healthy":
        yield "silent"
    if file.health == "damaged":
        assert not repair(path, backup=False).failures, seed
        _, after = exported(path, agent)
        assert truth & before <= after, f"{seed} loses"
        if truth - after and scan(path).files[0].health == "healthy":
            yield "silent after the repair"


@pytest.mark.parametrize("agent", EVERY_AGENT.values(), ids=EVERY_AGENT)
def test_no_surviving_text_is_left_out_without_a_finding(agent):
    trials = TRIALS // 10
    misses = [(seed, miss) for seed in range(trials) for miss in unaccounted(seed, agent)]
    # "What is not guaranteed" in docs/safety.md names the losses that leave no sign.
    assert len(misses) <= 0.01 * trials, misses
