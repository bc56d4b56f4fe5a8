"""The proof refuses bad fixes, whatever the checks that made them believed, and lets their near misses pass."""

from dataclasses import replace
from io import BytesIO

import pytest
from conversations import dumps
from sketches import sketch
from support import FIXTURES

from transcript_doctor.analysis.loss import Analysis
from transcript_doctor.core.fix import Edit, Fix, Waiver
from transcript_doctor.lint.engine import diagnose
from transcript_doctor.lint.rule import Fault
from transcript_doctor.planning import plan
from transcript_doctor.planning.contents import Objection, _parts
from transcript_doctor.planning.edits import splices_for
from transcript_doctor.planning.proof import Proof
from transcript_doctor.sessions.open import sessions_in
from transcript_doctor.storage.source import FileSource, SplicedSource

PLAIN = "U1, A1, U2, C2, R2, A2"
TITLE = b'{"type":"custom-title","customTitle":"Checkout","sessionId":"shop"}\n'


class File:
    """A transcript, and the edits that a check might ask for."""

    def __init__(self, data, tip=None, name="shop.jsonl"):
        data = sketch(data) if isinstance(data, str) else data
        (session,) = sessions_in(f"/nowhere/{name}", FileSource(BytesIO(data)))
        self.analysis = Analysis(session, tip=tip)
        self.proof = Proof(self.analysis)

    def __getitem__(self, id):
        return next(row for row in self.analysis.session.entries if row.id == id)

    def relink(self, id, parent):
        return self.analysis.editor.relink(self[id], parent and self[parent])

    def retip(self, id):
        return self.analysis.editor.retip(self[id])

    def cut(self, id):
        return self.analysis.editor.remove(self[id], "cut")

    def append(self, data):
        return self.analysis.editor.append(1, "append", data)

    def swap(self, old, new):
        source = self.analysis.session.source
        start = source.read(0, source.size).index(old)
        return [Edit.replacing(1, start, start + len(old), "swap", new)]

    def apply(self, *fixes):
        old = self.analysis.session
        splices, _ = splices_for(self.analysis, [("wrong-tip", fix) for fix in fixes])
        new = old.agent.read(replace(old.origin, source=SplicedSource(old.source, splices)))
        self.proof.follow(old, new, splices, list(fixes))
        self.analysis = Analysis(new)

    def objection(self, *fixes):
        """Empty if the proof passes."""
        try:
            self.apply(*fixes)
            self.proof.conclude(self.analysis)
        except Objection as objection:
            return str(objection)
        return ""


# Deleting, altering and adding

SCREENSHOT = b'[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"QUJD"}}]'


@pytest.mark.parametrize(
    ("old", "new", "objection"),
    [
        (b'"name":"Bash"', b'"name":"Write"', "delete or alter 1 row"),
        (b"QUJD", b"WFla", "delete or alter 1 row"),
        (SCREENSHOT, b"[]", "delete or alter 1 row"),
        (b"image/png", b"image/gif", ""),
    ],
)
def test_tool_names_and_images_in_results_are_content(old, new, objection):
    file = File(sketch(PLAIN).replace(b'"content":"R2"', b'"content":' + SCREENSHOT))
    assert file.objection(Fix(True, file.swap(old, new))) == objection


@pytest.mark.parametrize(("rows", "id"), [(PLAIN, "A2"), ("U1, A1, U2, U3 <A1, A3", "U2"), ("U1, A1, L1", "L1")])
def test_no_row_is_deleted_unannounced(rows, id):
    file = File(rows)
    assert file.objection(Fix(False, file.cut(id))) == "delete or alter 1 row"


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b'"content":"U2"', b'"content":"U9"'),
        (b'"content":"R2"', b'"content":"R9"'),
        (b'"command":"C2"', b'"command":"rm"'),
        (b'"type":"assistant"', b'"type":"user"'),
    ],
)
def test_no_text_and_no_speaker_is_altered_unannounced(old, new):
    file = File(PLAIN)
    assert file.objection(Fix(False, file.swap(old, new))) == "delete or alter 1 row"


def test_an_image_is_content_too():
    image = b'[{"type":"image","source":{"type":"base64","media_type":"image/png","data":"AAAA"}}]'
    file = File(sketch(PLAIN).replace(b'"content":"U2"', b'"content":' + image))
    assert file.objection(Fix(True, file.swap(b"AAAA", b"BBBB"))) == "delete or alter 1 row"
    assert not file.objection(Fix(True, file.swap(b"image/png", b"image/gif")))


def test_a_line_that_was_not_checked_is_kept_to_the_byte():
    file = File(sketch("U1, A1, U2, A2").replace(b'"content":"U2"', b'"content":' + b"[" * 10**5 + b"1" + b"]" * 10**5))
    assert file.objection(Fix(True, file.swap(b"[1]", b"[2]"))) == "delete or alter 1 row"
    assert "take text out" in file.objection(Fix(True, file.cut("U2"), removes=[file["U2"]]))


def test_a_reply_that_says_the_same_is_no_reason_to_remove_another():
    file = File("U1, A1, U2, A2 text=A1")
    assert "take text out" in file.objection(Fix(True, removes=[file["A2"]]))


def test_a_torn_row_that_stays_is_no_new_row():
    file = File("U1, A1 torn, U2, A2 <gone")
    assert not file.objection(Fix(True, file.relink("A2", "U2")))


def test_only_an_unsafe_fix_takes_text_out():
    refusal = "take text out of the file by a fix that calls itself safe"
    for safe, expected in ((True, refusal), (False, "")):
        file = File(PLAIN)
        assert file.objection(Fix(safe, removes=[file["U2"]])) == expected
        file = File(PLAIN)
        assert file.objection(Fix(safe, file.swap(b':"U2"}', b':"U9"}'), rewrites=[file["U2"]])) == expected


def test_one_unsafe_fix_among_those_for_a_row_answers_for_it():
    file = File(PLAIN)
    assert not file.objection(Fix(False, removes=[file["U2"]]), Fix(True, removes=[file["U2"]]))


@pytest.mark.parametrize(
    ("rows", "id"), [("U1, L1, A1", "L1"), ("U1, U2 text=, A2", "U2"), ("U1, U2 text=U1, A2", "U2"), ("U1, F1", "F1")]
)
def test_a_safe_fix_may_remove_a_row_that_says_nothing_of_its_own(rows, id):
    file = File(rows)
    assert not file.objection(Fix(True, removes=[file[id]]))


@pytest.mark.parametrize(
    ("rows", "id", "old", "new"),
    [
        (PLAIN, "C2", b'"command":"C2"', b'"command":"ls"'),
        ("U1 text=a\ufffd, A1", "U1", b"\\ufffd", b"?"),
        ("U1, F1", "F1", b"529", b"500"),
    ],
)
def test_a_safe_fix_may_rewrite_what_nobody_said(rows, id, old, new):
    file = File(rows)
    assert not file.objection(Fix(True, file.swap(old, new), rewrites=[file[id]]))


def test_a_repeated_row_may_go_only_if_its_twin_says_the_same():
    for text, expected in (("A1", ""), ("other", "delete or alter 1 row")):
        file = File(f"U1, A1, A1 <U1 text={text}")
        assert file.objection(Fix(True, file.cut("A1"))) == expected


def test_a_row_may_move_and_may_get_a_new_id():
    file = File("U1, A2 <U2 time=50, U2 <U1")
    assert not file.objection(Fix(True, file.retip("A2")))
    file = File(PLAIN)
    assert not file.objection(Fix(True, file.swap(b'"uuid":"A2"', b'"uuid":"A2-renewed"')))


def test_rows_that_move_and_say_the_same_keep_their_identities():
    file = File("U1, A1, U2 text=again, A2, U3 text=again, A3")
    moves = file.cut("U2") + file.cut("U3") + file.cut("A3")
    raw = [file.analysis.session.raw(file[id]) for id in ("U3", "U2", "A3")]
    assert not file.objection(Fix(True, moves + file.append(b"".join(raw))))


@pytest.mark.parametrize(
    ("row", "safe", "waivers", "passes"),
    [
        ("L9", False, [], False),
        ("L9", True, [Waiver.ADDS], True),
        ("L9", False, [Waiver.ADDS], True),
        ("U9", True, [Waiver.ADDS], False),
        ("U9", False, [Waiver.ADDS], True),
    ],
)
def test_a_new_row_is_announced_and_new_speech_is_unsafe(row, safe, waivers, passes):
    file = File(PLAIN)
    fix = Fix(safe, file.append(sketch(f"{row} <A2 time=99")), waivers=waivers)
    assert file.objection(fix) == ("" if passes else "add a row that the file did not hold")


def test_the_two_ends_of_a_zeroed_block_never_become_one_row():
    data = sketch("U1, A1, U2, U3, A3")
    start, end = data.index(b'"content":"U2') + 13, data.index(b'"content":"U3') + 11
    file = File(data[:start] + bytes(end - start) + data[end:])
    assert file.objection(Fix(True, file.swap(bytes(end - start), b""))) == "add a row that the file did not hold"


# The bytes between the rows


def test_a_record_that_is_no_row_is_not_deleted_unannounced():
    for waivers, expected in (([], "delete a record"), ([Waiver.DISCARDS], "")):
        file = File(sketch(PLAIN) + TITLE)
        assert file.objection(Fix(True, file.swap(TITLE, b""), waivers=waivers)) == expected


def test_nor_in_one_edit_with_a_row_that_stays():
    first, *_, last = sketch(PLAIN).splitlines(keepends=True)
    file = File(TITLE + sketch(PLAIN) + TITLE)
    assert file.objection(Fix(True, file.swap(last + TITLE, last))) == "delete a record"
    assert file.objection(Fix(True, file.swap(TITLE + first, first))) == "delete a record"


def test_a_record_that_is_no_row_may_be_rewritten():
    long = b" " + TITLE.replace(b"Checkout", b"\xff" * 999).replace(b"{", b'{"n":{},')
    file = File(long + sketch(PLAIN) + TITLE)
    edits = file.swap(long, TITLE) + file.swap(TITLE, TITLE.replace(b"out", b""))
    assert not file.objection(Fix(True, edits))


@pytest.mark.parametrize("flaw", [b"\xff", b"\\ud83d"], ids=["invalid UTF-8", "half a character"])
def test_a_record_that_is_not_unicode_is_still_a_record_and_no_foreign_text(flaw):
    title = TITLE.replace(b"Checkout", flaw)
    assert _parts(title, File(PLAIN).analysis.session.agent) == (1, b"")
    for new, expected in ((TITLE, ""), (b"", "delete a record")):
        file = File(sketch(PLAIN) + title)
        assert file.objection(Fix(True, file.swap(title, new))) == expected


@pytest.mark.parametrize(
    ("junk", "safe", "waivers", "passes"),
    [
        (b"\0\0\0\0\n", True, [], True),
        (b'{"type":"custom-title","custo\n', True, [], True),
        (b"remember to call Dana\n", False, [], False),
        (b"remember to call Dana\n", True, [Waiver.DISCARDS], False),
        (b"remember to call Dana\n", False, [Waiver.DISCARDS], True),
    ],
)
def test_only_nuls_and_fragments_leave_the_file_safely(junk, safe, waivers, passes):
    file = File(sketch(PLAIN) + junk)
    objection = file.objection(Fix(safe, file.swap(junk, b""), waivers=waivers))
    assert objection == ("" if passes else "delete bytes that are no fragment of a record")


def test_foreign_bytes_that_an_edit_puts_back_have_not_left():
    file = File(sketch(PLAIN) + b"remember to call Dana")
    assert not file.objection(Fix(True, file.swap(b"remember to call Dana", b"remember to call Dana\n")))


def test_rows_are_followed_by_span_where_ids_are_positions():
    data = (FIXTURES / "healthy/pi-version-1.jsonl").read_bytes()
    file = File(data)
    assert not file.objection(Fix(False, removes=[file["#2"]]))
    file = File(data)
    assert file.objection(Fix(False, file.cut("#2"))) == "delete or alter 1 row"


# What the clients load: each case is a sketch, a change of link or of tip, and the words of the objection.

LOSES, REORDERS = "that it loads now", "in an order that is neither"
REVIVES, UNCOMPACTS, JOINS = "a branch that was rewound", "that a summary replaced", "another session's messages"

STEERED = {
    "cuts the chain": (PLAIN, "U2 <null", LOSES),
    "skips a reply": (PLAIN, "U2 <U1", LOSES),
    "stops early": (PLAIN, "A1", LOSES),
    "goes back to a rewound branch": ("U1, A1, U2, A2, U3 <A1, A3", "A2", LOSES),
    "leaves a rewound branch": ("U1, A1, U2, A2, U3 <A1, A3, L <A2", "L <A3", ""),
    "leaves it for late bookkeeping": ("U1, A1, U2, A2, L <A1, E <A2", "E <L", LOSES),
    "leaves it for turns below such": ("U1, A1, U2, A2, L <A1, U3, A3, E <A2", "E <A3", LOSES),
    "leaves it for a rewind with no turn yet": ("U1, A1, U2, A2, T <A1 time=35", "T", ""),
    "leaves it for an old copy": ("U1, A1, U2, A2, U3 <A1 time=25, A3 time=26, L <A2", "L <A3", LOSES),
    "leaves a subagent's rows": ("U1, U9 <null side, A9 side, A1 <U1, L <A9", "L <A1", ""),
    "leaves what is newer than /clear": ("U1 time=80, A1 time=90, X <null, U2, A2, L <A1", "L <A2", LOSES),
    "leaves what /clear ended": ("U1, A1, X <null, U2, A2, L <A1", "L <A2", ""),
    "leaves what lies behind a break": ("U1, A1, U2 <null, A2, L <A1", "L <A2", LOSES),
    "leaves a session that strayed in": ("U1 session=b, A1 session=b, U2 <null, A2, L <A1", "L <A2", ""),
    "leaves it for rows with no root": ("U1 session=b, A1 session=b, U2 <gone, A2, L <A1", "L <A2", LOSES),
    "leaves it for a reply": ("U1 session=b, A1 session=b, A2 <null, L <A1", "L <A2", LOSES),
    "leaves a later session": ("U1, A1, U2 <null session=b, A2 session=b", "A1", LOSES),
    "takes up a summary": ("U1, A1, B, S, U2 <A1, A2", "U2 <S", ""),
    "drops what follows a summary": ("U1, A1, B, S, U2 <A1, A2, U3, A3", "U3 <S", LOSES),
    "takes up a retry": ("U1, A1, U2, F, U3 <gone text=U2, A3, L <F", "L <A3, U3 <A1", ""),
    "takes up the same words in another tree": ("T, U1, F, U2 <null text=U1, L <F", "L <U2", LOSES),
    "takes up a retry of the first row": ("U1, F, U2 <null text=U1, L <F", "L <U2", ""),
    "leaves a branch that hangs by a guessed id": ("U1, A1, U2 torn, A2, U3 <A1, L <A2", "L <U3", LOSES),
    "takes up another prompt": ("U1, A1, U2, F, U3 <gone, A3, L <F", "L <A3, U3 <A1", LOSES),
    "drops a prompt that was said twice": ("U1, A1, U2, U3 text=U2, A3", "U3 <A1", LOSES),
    "drops a reply that a prompt repeats": ("U1, A1, A2, U3 <gone text=A2, A3, L <A2", "L <A3, U3 <A1", LOSES),
    "drops a prompt but keeps its reply": ("U1, A1, U2, A2, U3 <A1, A3, L <A2", "A2 <A1, U3 <A2, L <A3", LOSES),
    "leaves a cycle that /clear ended": ("U1 <A1, A1, X <null, U2, L <A1", "L <U2", ""),
    "orders the parts of a reply": ("U1, A2 <gone reply=m, A1 <U1 reply=m, U2 <A2", "A2 <A1", ""),
    "mends a cycle of bookkeeping": ("U1, A1, T <T2, T2, U2, A2", "T <A1", ""),
    "keeps what loaded, beside a summary": ("U1, A1, B, S, L <A1", "S <A1, L <S", ""),
    "joins two prompts of two sessions": ("U1 session=b, U2 <null", "U2 <U1", JOINS),
    "gives a call its result, written on resume": ("U1 session=b, C1 session=b, R1 <gone, A1", "R1 <C1", ""),
    "writes a link that the client bridges": ("U1 session=b, U2 <gone time=11 version=2.1.358", "U2 <U1", ""),
    "takes up a summary of a branch": ("U1, A1, U2, A2, B, S, U3 <gone, A3, L <A2", "U3 <S, L <A3", ""),
    "drops what loaded before a summary": ("U1, A1, S <A1, U2, A2", "S <null", LOSES),
    "drops a prompt that a reply repeats": ("U1, A1, U2, A3 <gone text=U2, L <U2", "L <A3, A3 <A1", LOSES),
    "keeps lines that load out of order": ("U1, U2 <L, A1 <U1, L, A2 <U2, L2 <U2", "L2 <A2", ""),
    "moves a result": ("U1, C1 reply=m, C2 reply=m, R1, R2, A1", "R2 <C2, R1 <R2, A1 <R1", ""),
    "takes in a reply beside a prompt": ("U1, A1, U2 <U1, A2", "U2 <A1", ""),
    "mends a link down the file": ("U1, A1, U2 <A2, A2, U3, A3, U4 <gone", "U2 <A1, U4 <A3", ""),
    "drops only a command": ("U1, A1, X, U2", "U2 <A1", ""),
    "leaves nothing to load": ("U1, A1, T <null time=1", "T", LOSES),
    "joins two sessions by a command": ("U1 session=b, X <null session=b, U2", "X <U1", JOINS),
    "joins a session to the one that loads": ("U1 session=b, U2 <null, L <U1", "U2 <U1, L <U2", JOINS),
    "leaves a stray session for a notice": ("U1 session=b, A9 <null text=, U2, L <U1", "L <U2", ""),
    "takes up a summary of parallel calls": (
        "U1, C1 reply=m, C2 reply=m, R1 <C1, R2 <C2, A1, B, S, U2 <A1",
        "U2 <S",
        "",
    ),
    "links two prompts that both load": ("U2 <gone time=1, A2 time=2, U3 <gone time=3 version=2.1.358", "U3 <A2", ""),
    "turns two turns around": ("U1, A1, U2, A2, U3, A3, U4", "U3 <A1, U2 <A3, U4 <A2", REORDERS),
    "restores the order of the lines": ("U1, A2 <A3, A3 <U1, U4 <A2", "A2 <U1, A3 <A2, U4 <A3", ""),
    "keeps lines that were swapped": ("U1, A1, U2 <gone, U4 <A3, A3 <U2, A4 <U4", "U2 <A1", ""),
    "puts an old copy of a prompt last": ("L, A1 <L, U1 <L time=15, A2", "U1 <A1", "one that is newer"),
    "puts an old copy of a reply last": ("U1, A1, U2, A2 <gone time=15", "A2 <U2", "one that is newer"),
    "puts one after its summary": ("B, S, A1 <gone time=5", "A1 <S", "one that is newer"),
    "puts a prompt after the summary that it caused": ("B, S, U1 <gone time=5, A1", "U1 <S", ""),
    "puts a newer prompt there": ("L, A1 <L, U1 <L, A2", "U1 <A1", ""),
    "puts it after a reply that was written late": ("U1, U2 <U1, A2, A1 <U1, L <A2", "U2 <A1", ""),
    "mends a break": ("U1, A1, U2 <gone, A2", "U2 <A1", ""),
    "chains a rewound branch in": ("U1, A1, U2, A2, U3 <A1, A3", "U3 <A2", REVIVES),
    "chains it in below bookkeeping": ("U1, A1, L, U2, A2, T <L, U3, A3", "T <A2", REVIVES),
    "chains it in below a missing row": ("U2 <gone, A2, U3 <gone, A3", "U3 <A2", REVIVES),
    "takes in what late bookkeeping stranded": ("U1, A1, U2, A2, L <A1, U3, A3", "L <A2", ""),
    "mends a cycle": ("U1, A1, U2 <A2, A2, U3, A3", "U2 <A1", ""),
    "mends a root": ("U1, A1, U2 <null, A2", "U2 <A1", ""),
    "links a summary to what it replaced": ("U1, A1, B, S, U2, A2", "S <A1", UNCOMPACTS),
    "adds to what it reaches from a summary that has lost its boundary": (
        "U1 time=1, U2 <gone time=20, S <lost time=24, U3 <away time=23 version=2.1.358",
        "U3 <S, U2 <U1",
        UNCOMPACTS,
    ),
    "takes up only that summary": (
        "U1 time=1, U2 <gone time=20, S <lost time=24, U3 <away time=23 version=2.1.358",
        "U3 <S",
        "",
    ),
    "adds to what a bridge reaches behind a summary": (
        "U1 time=1, A1 <gone time=20, B time=30, S time=31, U2 <lost time=21 version=2.1.358",
        "A1 <U1",
        UNCOMPACTS,
    ),
    "mends what a rewind reaches behind one": ("U1, A1 <gone, U9, A9, B, S, U2 <A1", "A1 <U1", ""),
    "mends what an old copy reaches behind one": (
        "U1, A1 <gone, B, S, U2 <A1 time=25 version=2.1.120",
        "A1 <U1",
        UNCOMPACTS,
    ),
    "joins two sessions": ("U1 session=b, A1 session=b, U2 <null, A2", "U2 <A1", JOINS),
    "joins them through bookkeeping": ("U1 session=b, A1 session=b, T <gone, U2, A2", "T <A1", JOINS),
    "joins them through a torn row": ("U1 session=b, A1 session=b, U2 torn, A2", "A2 <A1", JOINS),
    "mends a chain along which the session changes": ("U1 session=b, A1 session=b, T, U2, A2 <gone", "A2 <U2", ""),
    "mends a link to a row that names no session": ("U1 session=, A1 session=, U2 <gone, A2", "U2 <A1", ""),
}


def steering(file, changes):
    edits = []
    for change in changes.split(", "):
        id, _, parent = change.partition(" <")
        edits += file.relink(id, None if parent == "null" else parent) if parent else file.retip(id)
    return edits


@pytest.mark.parametrize(("rows", "changes", "expected"), STEERED.values(), ids=STEERED)
def test_a_fix_that(rows, changes, expected):
    file = File(rows)
    objection = file.objection(Fix(True, steering(file, changes)))
    assert expected in objection and bool(objection) == bool(expected)


@pytest.mark.parametrize(
    ("name", "waiver"),
    [
        ("cuts the chain", Waiver.UNLOADS),
        ("chains a rewound branch in", Waiver.REVIVES),
        ("links a summary to what it replaced", Waiver.REVIVES),
        ("joins two sessions", Waiver.JOINS),
    ],
)
def test_a_waiver_counts_only_for_its_own_harm_and_only_on_an_unsafe_fix(name, waiver):
    rows, changes, expected = STEERED[name]

    def objection(safe, waivers):
        file = File(rows)
        return file.objection(Fix(safe, steering(file, changes), waivers=waivers))

    assert not objection(False, [waiver])
    assert expected in objection(True, [waiver])
    assert expected in objection(False, [other for other in Waiver if other != waiver])


def test_a_summary_in_pi_covers_only_the_rows_that_lead_to_it():
    header, prompt, reply = (FIXTURES / "healthy/pi.jsonl").read_bytes().splitlines(keepends=True)[:3]
    label = dumps({"type": "label", "id": "last", "parentId": "00000002"})

    def with_summary(parent):
        summary = {"type": "compaction", "id": "c", "parentId": parent, "summary": "S", "firstKeptEntryId": "00000002"}
        return File(header + prompt + reply + dumps(summary) + label)

    file = with_summary("00000002")
    assert not file.objection(Fix(True, file.retip("c")))
    file = with_summary("gone")
    assert LOSES in file.objection(Fix(True, file.retip("c")))


def test_the_user_may_choose_an_older_branch():
    file = File("U1, A1, U2, A2, U3 <A1, A3", tip="A2")
    assert not file.objection(Fix(True, file.retip("A2")))


def test_the_session_that_the_file_is_named_for_is_no_stray():
    rows, changes, _ = STEERED["leaves a session that strayed in"]
    file = File(rows.replace("session=b", "session=cafe"), name="cafe.jsonl")
    assert LOSES in file.objection(Fix(True, steering(file, changes)))


def test_a_result_may_stop_loading_with_its_call():
    file = File(PLAIN)
    assert not file.objection(Fix(False, removes=[file["C2"]]))


def test_rows_and_announcements_are_followed_from_round_to_round():
    for announced, expected in ((True, ""), (False, LOSES)):
        file = File("U1, L1, A1, U2, A2")
        file.apply(Fix(True, removes=[file["L1"]]))
        objection = file.objection(Fix(False, file.relink("U2", "U1"), rewrites=[file["A1"]] * announced))
        assert expected in objection and bool(objection) == bool(expected)


def test_a_row_may_leave_in_a_later_round():
    file = File("U1, L1, A1, U2, A2")
    file.apply(Fix(True, removes=[file["L1"]]))
    assert not file.objection(Fix(False, removes=[file["U2"]]))


def test_every_client_is_asked():
    """The oldest goes by time, and so loses nothing when the last line changes."""
    file = File(PLAIN)
    moved = file.cut("A1") + file.append(file.analysis.session.raw(file["A1"]))
    objection = file.objection(Fix(True, moved))
    assert LOSES in objection and "2.1.81" not in objection


def test_the_clients_are_those_that_applied_before_the_repair():
    file = File("U1, A1, U2 version=2.1.358, A2 version=2.1.358, A1 <U1 time=20")
    assert not file.objection(Fix(True, file.analysis.editor.remove(file.analysis.session.entries[-1], "cut")))


# The plan


def planned(monkeypatch, file, **checks):
    """Each check is named for a rule, and gives the edits of a safe fix for a `File`, if it finds any."""

    def with_checks(analysis):
        file.analysis = analysis
        fixes = {rule.replace("_", "-"): check(file) for rule, check in checks.items()}
        ours = [Fault("error", 1, "ours", Fix(True, edits), rule=rule) for rule, edits in fixes.items() if edits]
        return ours + diagnose(analysis)

    monkeypatch.setattr(plan, "diagnose", with_checks)
    return plan.plan_repair(file.analysis, with_checks(file.analysis), lambda fault: fault.message == "ours")


def linking(id, parent):
    return lambda file: file[id].parent != parent and file.relink(id, parent)


def test_one_bad_fix_does_not_cost_the_good_ones(monkeypatch):
    file = File("U1, A1, U2 <gone, A2, U3, A3")
    done = planned(monkeypatch, file, dangling_parent=linking("U2", "A1"), wrong_tip=linking("U3", "U2"))
    assert [(step.rule, step.note) for step in done.steps] == [("dangling-parent", "link to line 2")]
    assert done.withheld.startswith("the fix for wrong-tip was withheld") and LOSES in done.withheld


def test_two_fixes_cannot_do_one_after_the_other_what_is_refused_to_both(monkeypatch):
    file = File("U1 session=b, A1 session=b, U2 <null, A2, U3 <gone, A3")
    done = planned(monkeypatch, file, null_parent=linking("U2", "A1"), dangling_parent=linking("U3", "A2"))
    assert not done.steps and JOINS in done.withheld


def test_a_fix_that_brings_out_another_error_is_withheld(monkeypatch):
    def tear_a_title(file):
        return not file.analysis.session.bad_lines and file.append(TITLE[:30])

    done = planned(monkeypatch, File(PLAIN), wrong_tip=tear_a_title)
    assert not done.steps and "cause torn-line" in done.withheld


def test_a_fix_that_never_settles_is_withheld(monkeypatch):
    assert "never settle" in planned(monkeypatch, File(PLAIN), wrong_tip=lambda file: file.append(TITLE)).withheld
