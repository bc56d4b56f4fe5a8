"""Each guard of the history walk, as the smallest transcript that needs it and the near miss that does not.

A case is a sketch, what `scan` finds in it, and what the newest client loads after a plain `repair`.
"""

import pytest
from conversations import dumps
from pi_rows import lines, message, talk
from sketches import sketch
from support import FIXTURES, findings, report, resumed, run, write

from transcript_doctor.core.fix import Waiver

DANGLING, NULL, STRANDED, TORN = "dangling-parent", "null-parent", "stranded-branch", "torn-line"
CYCLE, SKIPPED, CLEAR = "parent-cycle", "skipped-compaction", "<command-name>/clear</command-name>"
MODEL = "<command-name>/model</command-name>"


def safe(line, rule):
    return f"{line} error {rule} safe-fix"


def unplaced(line, rule):
    return f"{line} warning {rule} no-fix"


def unsafe(line, rule):
    return f"{line} error {rule} unsafe-fix"


def doubt(line, rule):
    return f"{line} warning {rule} unsafe-fix"


def loose(line):
    return f"{line} warning {DANGLING} no-fix"


OTHER = "U8 session=cafe, A8 session=cafe"

SESSIONS = {
    "a root after another session": (f"{OTHER}, U1 <null, A1", [doubt(3, NULL)], "U1 A1"),
    "a reply with no parent after it": (f"{OTHER}, A1 <null, U2", [doubt(3, NULL)], "A1 U2"),
    "a missing parent after it": (f"{OTHER}, U1 <gone, A1", [doubt(3, DANGLING)], "U1 A1"),
    "bookkeeping on both sides": (f"{OTHER}, L, T <gone session=cafe, U1, A1", [doubt(4, DANGLING)], "U1 A1"),
    "only bookkeeping after it": (f"{OTHER}, X <gone, T", [], CLEAR),
    "a torn row between them": (f"{OTHER}, U1 torn, A1", [safe(3, TORN)], "A1"),
    "a cycle after it": (f"{OTHER}, U1 <A1, A1, U2", [], "U1 A1 U2"),
    "its reply on a side branch": ("U1, A1, U2, A2 session=cafe, L <U2, U3", [doubt(5, STRANDED)], "U1 A1 U2 U3"),
    "its broken row in between": ("U1, A1, U2, A8 <gone session=cafe, U3 <U2, A3", [loose(4)], "U1 A1 U2 U3 A3"),
    "a retry in another session": (
        "U1 session=cafe, A1 session=cafe, U2 session=cafe, F, P <null, U3 text=U2, A3",
        [doubt(5, NULL), doubt(6, "orphaned-retry")],
        "U2 A3",
    ),
    "its compaction in between": (
        "U1, A1, B session=cafe, S session=cafe, U2 <A1, A2",
        [doubt(5, "skipped-compaction")],
        "U1 A1 U2 A2",
    ),
    "an id that changes along the chain": (f"{OTHER}, U1, A1, U2 <gone", [safe(5, DANGLING)], "U8 A8 U1 A1 U2"),
    "rows that name no session": ("U1 session=, A1 session=, U2 <gone", [safe(3, DANGLING)], "U1 A1 U2"),
    "its newer rows have a broken link, so they may be this one's": (
        "A9 <gone session=cafe time=90, U1 <null",
        ["1 error competing-tips no-fix", doubt(2, NULL)],
        "U1",
    ),
    "a root that names none": ("U8, A8, U1 <null session=, A1 session=", [doubt(3, NULL)], "U1 A1"),
    "another session that is resumed instead": (
        "U8 session=cafe time=90, A8 session=cafe time=99, U1 <null, A1",
        [safe(2, "wrong-tip"), doubt(3, NULL)],
        "U1 A1",
    ),
    "none: a reply is newer than the copy of a compaction below it": (
        "A1 <gone time=90, B, S",
        [unsafe(1, "wrong-tip")],
        "S",
    ),
    "it is resumed instead of a compacted one": (
        "U8 session=cafe time=90, A8 session=cafe time=99, B, S, U1, A1",
        [safe(2, "wrong-tip")],
        "S U1 A1",
    ),
    "its newer row is loose, as is the last": (
        "U8 <lost session=cafe time=200, A1 <gone",
        ["1 error competing-tips no-fix", doubt(2, DANGLING)],
        "A1",
    ),
}

BREAKS = {
    "tokens rise": ("U1, A1 tokens=2000, U2 <gone, A2 tokens=2100", [safe(3, DANGLING)], "U1 A1 U2 A2"),
    "tokens fall": ("U1, A1 tokens=2000, U2 <gone, A2 tokens=1900", [unsafe(3, DANGLING)], "U2 A2"),
    "tokens stay level": ("U1, A1 tokens=2000, U2 <gone, A2 tokens=2000", [unsafe(3, DANGLING)], "U2 A2"),
    "a placeholder stays level": ("U1, A1 tokens=1, U2 <gone, A2 tokens=1", [safe(3, DANGLING)], "U1 A1 U2 A2"),
    "one count is missing": ("U1, A1 tokens=2000, U2 <gone, A2", [safe(3, DANGLING)], "U1 A1 U2 A2"),
    "tokens fall inside a turn": ("U1, C1 tokens=2000, R1, A1 <gone tokens=1500", [unsafe(4, DANGLING)], "A1"),
    "tokens fall only against a rewound branch": (
        "U1, A1 tokens=1000, U2, A2 tokens=9000, U3 <A1, A3 <null tokens=1100",
        [safe(6, NULL)],
        "U1 A1 U3 A3",
    ),
    "the break is inside one reply": (
        "U1, A1 reply=m time=35, A2 <gone reply=m, U2",
        [safe(3, DANGLING)],
        "U1 A1 A2 U2",
    ),
    "a result finds its call": (
        "U1, C1 reply=m tokens=2000, C2 reply=m tokens=2000, R2, R1 <gone, A1 tokens=1500",
        [safe(5, DANGLING)],
        "U1 [Bash] [Bash] R2 R1 A1",
    ),
    "the client counts fewer messages": ("U1, A1, L held=9, U2 <gone, A2, L2 held=9", [unsafe(4, DANGLING)], "U2 A2"),
    "it counts more": ("U1, A1, L held=9, U2 <gone, A2, L2 held=12", [safe(4, DANGLING)], "U1 A1 U2 A2"),
    "it counts fewer than the rows between": (
        "U1, A1, L held=3, U2, A2, U3 <gone, A3, L2 held=6",
        [unsafe(6, DANGLING)],
        "U3 A3",
    ),
    "it does not count progress and errors": (
        "U1, A1, L held=3, P, E, U2 <gone, A2, L2 held=6",
        [safe(6, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "it does not count a rewound branch after the break": (
        "U1, A1, L held=3, U2 <gone, A2, U9, A9, U3 <A2, A3, L2 held=8",
        [safe(4, DANGLING)],
        "U1 A1 U2 A2 U3 A3",
    ),
    "the last count is a rewound branch's": (
        "U1, A1, U9, A9, L held=5, U2 <A1, A2 <gone, L2 held=5",
        [safe(7, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "rising tokens outweigh the count": (
        "U1, A1 tokens=2000, L held=9, U2 <gone, A2 tokens=2100, L2 held=9",
        [safe(4, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "but not after an unanswered prompt": (
        "U1, A1 tokens=2000, L held=9, U9, U2 <gone, A2 tokens=2100, L2 held=9",
        [unsafe(5, DANGLING)],
        "U2 A2",
    ),
    "the count falls short, but a torn row may be the prompt's reply": (
        "U1, A1, L held=3, U9, A9 zeroed, T <A9, U2 <gone, A2, L2 held=6",
        [unsafe(5, TORN), unsafe(7, DANGLING)],
        "U2 A2",
    ),
    "the count falls short, but the prompt's turn has ended": (
        "U1, A1, L held=3, U9, L9, U2 <gone, A2, L2 held=6",
        [unsafe(6, DANGLING)],
        "U2 A2",
    ),
    "the count shows that a prompt was taken back": (
        "U1, A1, L held=3, U9, U2 <gone, A2, L2 held=6",
        [safe(5, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "the count shows that it was sent": (
        "U1, A1, L held=3, U9, U2 <gone, A2, L2 held=7",
        [safe(5, DANGLING)],
        "U1 A1 U9 U2 A2",
    ),
    "older rows lie loose in between": ("U1, A9 <gone time=1, U9 time=2, A1 <U1", [loose(2)], "U1 A1"),
    "they lie in a rewound branch": ("U1, A1, U8, A8, U9 <gone, A9, U2 <A1, A2", [], "U1 A1 U2 A2"),
    "a result finds its own call among others": (
        "U1, C1, R1 <gone time=90, A1 time=30, U2 time=91",
        [safe(3, DANGLING)],
        "U1 [Bash] R1 A1 U2",
    ),
    "a result has no call, and is older": (
        "U1, C1, R1, R9 <gone time=1, A9 time=2, U9",
        [unsafe(4, DANGLING), "4 warning unpaired-tool-call unsafe-fix"],
        "A9 U9",
    ),
    "a summary follows": ("U1, A1, T <gone, S, U2", [], "S U2"),
    "a reply follows, so no gap further up matters": ("A1 <lost, U2, A2 <gone", [safe(3, DANGLING)], "A1 U2 A2"),
    "replies follow each other further up": ("U1, A1, A2, U2 <gone", [safe(4, DANGLING)], "U1 A1 A2 U2"),
    "a result is missing further up": (
        "U0, A0, U1, C1, A1 <lost, U2 <gone",
        ["4 warning unpaired-tool-call unsafe-fix", safe(5, DANGLING), safe(6, DANGLING)],
        "U0 A0 U1 A1 U2",
    ),
    "a row is torn further up": (
        "U0, A0, U1, A1 torn, A2, U2 <gone",
        [safe(4, TORN), safe(6, DANGLING)],
        "U0 A0 U1 A2 U2",
    ),
    "it is the first row": ("U1 <gone, A1, U2, A2 <lost", [safe(4, DANGLING)], "U1 A1 U2 A2"),
    "a compaction resets the tokens": (
        "U1, A1 tokens=9000, B, S, U2 <gone, A2 tokens=1000",
        [safe(5, DANGLING)],
        "S U2 A2",
    ),
    "time runs backwards": ("U1, A1, U2 <gone time=1, A2", [unsafe(3, DANGLING)], "U2 A2"),
    "a sibling shows the rewind": ("U1, A1, U2 <gone, A2, U3 <gone, A3", [safe(5, DANGLING)], "U1 A1 U3 A3"),
    "a prompt is missing further up": (
        "U1, A1, A2 <lost, U3 <gone, A3",
        [unsafe(3, DANGLING), unsafe(4, DANGLING)],
        "U3 A3",
    ),
    "the head of the file is missing": ("A1 <lost, U3 <gone, A3", [unsafe(2, DANGLING)], "U3 A3"),
    "a block is zeroed further up": (
        "U1, C1, R1, A9 zeroed, A1, U2 <gone, A2",
        [unsafe(4, TORN), unsafe(6, DANGLING)],
        "U2 A2",
    ),
    "no prompt is missing further up": (
        "U0, A0, U1, A1 <lost, U2 <lost2, A2 reply=m, A3 <lost3 reply=m, U3 <gone",
        [safe(4, DANGLING), safe(5, DANGLING), safe(7, DANGLING), safe(8, DANGLING)],
        "U0 A0 U1 A1 U2 A2 A3 U3",
    ),
    "a stale error comes just before": ("U1, A1, E <U1, U2 <gone", [safe(4, DANGLING)], "U1 A1 U2"),
    "/clear comes just before": ("U1, A1, X, U2 <gone, A2", [], "U2 A2"),
    "/clear comes just after": ("U1, A1, T <null, X, U2, A2", [], f"{CLEAR} U2 A2"),
    "/clear is a turn away": (
        "X, U1, A1, U2 <gone",
        [safe(4, DANGLING)],
        f"{CLEAR} U1 A1 U2",
    ),
    "the row has no time": ("U1, A1, U2 <gone time=none, A2", [safe(3, DANGLING)], "U1 A1 U2 A2"),
    "time runs backwards at the last line": (
        "U1, A1 <gone time=1",
        [unsafe(1, "wrong-tip"), unsafe(2, DANGLING)],
        "A1",
    ),
    "stale bookkeeping dangles too": ("U1, A1, L <lost, U2 <gone", [safe(3, DANGLING), safe(4, DANGLING)], "U1 A1 U2"),
    "bookkeeping dangles at the end": (
        "U1, U2 <lost, L <null",
        [safe(2, DANGLING), safe(3, "late-system-row")],
        "U1 U2",
    ),
    "only a command comes before": ("X, U1 <gone, A1", [], "U1 A1"),
    "a call is dated after its result": (
        "U1, C1 time=200, R1 <gone",
        [safe(2, "wrong-tip"), safe(3, DANGLING)],
        "U1 [Bash] R1",
    ),
    "tokens are level inside one reply": (
        "U1, A1 reply=m tokens=2000, U2, A2 <gone reply=m tokens=2000",
        [safe(4, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "stray progress comes just before": ("U1, P <null, A1 <gone", [safe(3, DANGLING)], "U1 A1"),
    "rootless bookkeeping comes just before": (
        "U1, A1, T <lost, L, U2 <gone",
        [safe(3, DANGLING), safe(5, DANGLING)],
        "U1 A1 U2",
    ),
}

ROOTS = {
    "tokens rise": ("U1, A1 tokens=2000, U2 <null, A2 tokens=2100", [safe(3, NULL)], "U1 A1 U2 A2"),
    "tokens fall": ("U1, A1 tokens=2000, U2 <null, A2 tokens=1900", [doubt(3, NULL)], "U2 A2"),
    "the first prompt is sent again": ("U1, A1 tokens=20, U2 <null text=U1, A2 tokens=21", [doubt(3, NULL)], "U1 A2"),
    "a prompt is missing further up": ("A1 <lost, U2 <null, A2", [safe(2, NULL)], "A1 U2 A2"),
    "a prompt was taken back just before": (
        "U1, A1, L held=3, U9, U2 <null, A2, L2 held=6",
        [safe(5, NULL)],
        "U1 A1 U2 A2",
    ),
    "no reply follows": ("U1, A1, U2 <null", [doubt(3, NULL)], "U2"),
    "no reply comes before": ("U1, U2 <null, A2", [doubt(2, NULL)], "U2 A2"),
    "only bookkeeping comes before": ("T, U1 <null, A1", [], "U1 A1"),
    "it is a reply": ("U1, A1 <null", [safe(2, NULL)], "U1 A1"),
    "the lines of a reply and its prompt are swapped": (
        "A1 <null time=20, U1 <null time=10, U2 <A1",
        [safe(1, NULL)],
        "A1 U1 U2",
    ),
    "a reply opens the file": ("A1, U2, A2 <gone", [safe(3, DANGLING)], "A1 U2 A2"),
}

TEARS = {
    "a tear shows its parent": ("U1, A1 tokens=2000, U2 torn, A2 tokens=1500", [safe(3, TORN)], "U1 A1 A2"),
    "zeros, and tokens fall": ("U1, A1 tokens=2000, U2 zeroed, A2 tokens=1500", [unsafe(3, TORN)], "A2"),
    "zeros, and tokens rise": ("U1, A1 tokens=2000, U2 zeroed, A2 tokens=2500", [safe(3, TORN)], "U1 A1 A2"),
    "zeros, and no counts": ("U1, C1, R1, A1 zeroed, A2", [safe(4, TORN)], "U1 [Bash] R1 A2"),
    "zeros that show a rewind": (
        "U1, A1 tokens=2000, U2, A2, U3 <A1 zeroed, A3 tokens=1500",
        [safe(5, TORN)],
        "U1 A1 A3",
    ),
    "zeros leave only bookkeeping of a rewind's first turn": (
        "U1, A1, U2, A2, U3 <A1 zeroed, L, U4, A4",
        [safe(5, TORN)],
        "U1 A1 U4 A4",
    ),
    "zeros hide more rows than the count allows": (
        "U1, A1, L held=3, U2, A2 zeroed, A3, L2 held=6",
        [unsafe(5, TORN)],
        "A3",
    ),
    "the tear's parent is a subagent's": ("U1, U9 <null side, A9 torn, A1", [safe(3, TORN)], "U1 A1"),
    "the tear seems to close a cycle": ("U2 <A2, U1 <U2 torn, A2", [unsafe(2, TORN)], "U2 A2"),
    "a repeated row follows the tear": (
        "U1 <gone, A1, U2 torn, U1 <gone time=10, A1 time=20",
        [safe(3, TORN), "4 warning repeated-id safe-fix"],
        "U1 A1",
    ),
    "a rewind follows, to a row that is missing": (
        "U1, A1, U2 <gone, A2, L torn, U3 <gone, A3",
        [safe(5, TORN), safe(6, DANGLING)],
        "U1 A1 U3 A3",
    ),
    "it is the only row": ("U1 zeroed", ["1 error torn-line no-fix"], ""),
    "zeros follow zeros": ("U1 zeroed, U2 zeroed, A2", [safe(1, TORN), safe(2, TORN)], "A2"),
    "it may be no answer, so the one beside it stays": ("U1, A1, A2 <U1 torn, U2", [safe(3, TORN)], "U1 A1 U2"),
}

SWAPS = {
    "before the break": ("U1, U2 <A1 time=30, A1 <U1 time=20, A2 <gone", [safe(4, DANGLING)], "U1 U2 A1 A2"),
    "across the break": ("U1, A1, A2 <gone time=40, U2 <A1 time=30, U3 <A2", [safe(3, DANGLING)], "U1 A1 A2 U2 U3"),
    "at the top": ("A1 <gone time=20, U1 <null time=10, U2 <A1", [safe(1, DANGLING)], "A1 U1 U2"),
    "at the end": (
        "U1, A1, A2 <gone time=40, U2 <A1 time=30",
        [safe(3, DANGLING), safe(4, "wrong-tip")],
        "U1 A1 U2 A2",
    ),
    "at the end, with no parent": (
        "U1, A1, A2 <null time=40, U2 <A1 time=30",
        [safe(3, NULL), safe(4, "wrong-tip")],
        "U1 A1 U2 A2",
    ),
    "at the end, in the same instant": (
        "U1, A1, A2 <gone time=40, U2 <A1 time=40",
        [safe(3, DANGLING), safe(4, "wrong-tip")],
        "U1 A1 U2 A2",
    ),
    "at the end, with sound links": ("U1, A1, A2 <U2 time=40, U2 <A1 time=30", [safe(4, "wrong-tip")], "U1 A1 U2 A2"),
    "none: an old row lies far below": (
        "U1, A1, U2 <gone, A2, L, T, U9 <A1 time=22, U3 <T",
        [safe(3, DANGLING)],
        "U1 A1 U2 A2 U3",
    ),
    "none: the root below is later": ("A1 <gone, U9 <null, U2 <A1", [unplaced(2, NULL)], "A1 U2"),
    "none: the newer row is a rewound one": ("U1, A1, U9 time=45, U2 <A1, A2", [], "U1 A1 U2 A2"),
    "none: the newer row is bookkeeping": (
        "U1, A1, T <gone time=35, U2 <A1 time=33",
        [safe(3, "late-system-row")],
        "U1 A1 U2",
    ),
    "on a rewound branch": ("U1, A1, A2 <U2 time=40, U2 <A1 time=30, U3 <A1, A3", [], "U1 A1 U3 A3"),
    "none: the row after the break is later": ("U1, A1, U2 <gone, U9 <A1, A2 <U2", [safe(3, DANGLING)], "U1 A1 U2 A2"),
    "none: the loose row is older": ("U1, A1, A9 <gone time=1, U2 <A1", [loose(3)], "U1 A1 U2"),
    "none: it is another session's": ("U1, A1, A9 <gone time=90 session=cafe, U2 <A1 time=91", [loose(3)], "U1 A1 U2"),
    "at the end, below bookkeeping": (
        "U1, L, A1 <gone time=50, U2 <L",
        [safe(3, DANGLING), safe(4, "wrong-tip")],
        "U1 U2 A1",
    ),
    "a result and its call": ("U1, R1 <C1 time=30, C1 <U1 time=20, A1 <gone", [safe(4, DANGLING)], "U1 R1 [Bash] A1"),
    "none: the root below has no time": ("A1 <gone, U9 <null time=none, U2 <A1", [unplaced(2, NULL)], "A1 U2"),
    "none: the root below is a command": ("A1 <gone time=20, X <null time=10, U2 <A1", [], "A1 U2"),
    "none: the older prompt below is no root": (
        "A1 <gone time=20, U9 <lost time=10, U2 <A1",
        [unplaced(2, DANGLING)],
        "A1 U2",
    ),
    "none: the older row below is late bookkeeping": (
        "U1, A1 <gone, L <U1 time=15",
        [safe(2, DANGLING), safe(3, "late-system-row")],
        "U1 A1",
    ),
    "none: the row below has no time": (
        "U1, A1, U2 <gone, U9 <A1 time=none, A2 <U2",
        [safe(3, DANGLING)],
        "U1 A1 U2 A2",
    ),
    "none: the newer row is the last one's parent": ("U1 <gone time=200, A1", [safe(1, "wrong-tip")], "U1 A1"),
    "none: the last row has no time": ("U1, A9 <null, A1 <U1 time=none", ["2 error competing-tips no-fix"], "U1 A1"),
    "none: the newer row is a prompt at a root": (
        "U1, U9 <null time=90, A1 <U1",
        ["2 error competing-tips no-fix"],
        "U1 A1",
    ),
    "none: both rows are roots": (
        "A9 time=20, U1 <null time=10",
        ["1 error competing-tips no-fix", doubt(2, NULL)],
        "U1",
    ),
    "at the end, with a loose prompt": (
        "U2 <gone time=30, U1 <null time=20",
        [safe(1, DANGLING), safe(2, "wrong-tip")],
        "U1 U2",
    ),
    "at the top, and progress follows": (
        "A1 <U1 time=20, U1 <null time=10, P",
        [safe(2, "wrong-tip"), safe(3, "progress-tip")],
        "U1 A1",
    ),
    "at the top, where the first line has no time": (
        "T <gone time=none, U1 <null time=10, A1 <T",
        [safe(1, DANGLING)],
        "U1 A1",
    ),
    "at the top, in the instant of its attachment": (
        "T <null time=10, U1 <null time=10, A1 <T",
        [safe(1, NULL)],
        "U1 A1",
    ),
    "at the top, with no times": ("A1 <null time=none, U1 <null time=none, U2 <A1", [safe(1, NULL)], "A1 U1 U2"),
    "none: the root below has its own reply": (
        "T <null time=10, U9 <null time=10, A9, A1 <T",
        [unplaced(2, NULL)],
        "A1",
    ),
    "none: the rows ahead have their prompt": (
        "T <null time=10, U9 <null time=10, U1 <T, A1",
        [unplaced(2, NULL)],
        "U1 A1",
    ),
    "at the end, where the reply's tokens do not rise": (
        "U1, A1 tokens=2000, A2 <U2 time=40 tokens=2000, U2 <gone time=30",
        [unsafe(4, DANGLING), safe(4, "wrong-tip")],
        "U2 A2",
    ),
    "at the end, where they do": (
        "U1, A1 tokens=2000, A2 <U2 time=40 tokens=2100, U2 <gone time=30",
        [safe(4, DANGLING), safe(4, "wrong-tip")],
        "U1 A1 U2 A2",
    ),
    "a summary and the older command after it": (
        "U1, A1, B time=90, M <gone time=25, S <B time=90, U2 <M time=99, A2 time=100",
        [safe(4, DANGLING)],
        f"{MODEL} S U2 A2",
    ),
    "none: the root below is bookkeeping": ("A1 <gone time=20, T <null time=10, U2 <A1", [], "A1 U2"),
    "none: the root below is on the chain": (
        "A1 <gone time=20, U1 <null time=10",
        [safe(1, DANGLING), safe(2, "wrong-tip")],
        "U1 A1",
    ),
    "before the break, and dated after it": (
        "U1, U2 <A1 time=90, A1 <U1 time=20, A2 <gone time=40, U3 time=91",
        [unsafe(4, DANGLING)],
        "A2 U3",
    ),
    "across the break, by a row that is dated before its parent": (
        "U1, A1 time=50, U2 <gone time=60, U9 <A1 time=45, A2 <U2 time=70",
        [safe(3, DANGLING)],
        "U1 A1 U2 U9 A2",
    ),
    "none: the root below is a reply": ("U2 <gone time=20, A1 <null time=10, A2 <U2", [unplaced(2, NULL)], "U2 A2"),
    "at the top, with a root of its own": (
        "C1 <null time=20, U1 <null time=10, R1 <C1, A1",
        [safe(1, NULL)],
        "[Bash] U1 R1 A1",
    ),
}

FORKS = {
    "a rewind": ("U1, A1, U2, A2, U3 <A1, A3", [], "U1 A1 U3 A3"),
    "a reply is left behind": ("U1, A1, U2 <U1, A2", [safe(3, STRANDED)], "U1 A1 U2 A2"),
    "and the next request is smaller": (
        "U1, A1 tokens=9000, U2 <U1, A2 tokens=1100",
        [doubt(3, STRANDED)],
        "U1 U2 A2",
    ),
    "which late bookkeeping explains": (
        "U1, A1 tokens=9000, L <U1, U2, A2 tokens=1100",
        [safe(3, STRANDED)],
        "U1 A1 U2 A2",
    ),
    "a branch lacks its prompt": ("U1, A1, A2, U3 <A1, A3", [doubt(4, STRANDED)], "U1 A1 U3 A3"),
    "but the model saw it": (
        "U1, A1, A2 tokens=2000, U3 <A1, A3 tokens=2100",
        [safe(4, STRANDED)],
        "U1 A1 A2 U3 A3",
    ),
    "late bookkeeping strands a turn": ("U1, A1, U2, A2, L <A1, U3", [safe(5, STRANDED)], "U1 A1 U2 A2 U3"),
    "bookkeeping from before the turn": ("U1, A1, L, U2 <A1, A2, U3 <L", [], "U1 A1 U3"),
    "two branches grow by turns": ("U1, A1, U8 <U1, U2 <A1, A2, A8 <U8", [unsafe(3, STRANDED)], "U1 U8 A8"),
    "a second answer to one request": ("U1, A1, A2 <U1", [], "U1 A2"),
    "only thinking is left behind": ("U1, K1, L <U1, U2", [], "U1 U2"),
    "an unanswered call is left behind": ("U1, C1, L <U1, U2", [], "U1 U2"),
    "the branch has a break of its own": (
        "U1, A1 <gone, L <U1, U2",
        ["2 warning dangling-parent safe-fix", safe(3, STRANDED)],
        "U1 A1 U2",
    ),
    "the fork is among parallel calls": (
        "U1, C1 reply=m tokens=1000, C2 reply=m tokens=1000, R2, R1 <C1, A1 tokens=2000, P <R2, U2, A2 tokens=1100",
        [safe(7, STRANDED)],
        "U1 [Bash] [Bash] R2 R1 A1 U2 A2",
    ),
    "late bookkeeping strands one answer of two": ("U1, A1, L <U1, A2", [safe(3, STRANDED)], "U1 A1 A2"),
    "an error gives up one answer of two": ("U1, A1, E <U1, A2", [], "U1 A2"),
    "a whole exchange is left behind": ("U1, C1, R1, A1, A2 <U1", [safe(5, STRANDED)], "U1 [Bash] R1 A1 A2"),
    "late bookkeeping follows a prompt with no reply": ("U1, A1, U2, L <A1, U3", [], "U1 A1 U3"),
    "a reply is left behind, and written late": ("U1, U2, A1 <U1, A2 <U2", [safe(2, STRANDED)], "U1 U2 A1 A2"),
    "the branch has a root of its own": (
        "U1, A1 <null, L <U1, U2",
        [safe(3, STRANDED)],
        "U1 A1 U2",
    ),
    "a turn skips a compaction in mid-turn": (
        "U1, C1, R1, A1, B, S, U2 <R1, A2",
        [safe(7, "skipped-compaction")],
        "S U2 A2",
    ),
    "late bookkeeping skips a compaction": ("U1, A1, U2, A2, B, S, L <A1, U3", [safe(7, "skipped-compaction")], "S U3"),
    "a turn skips a compaction, and is rewound": (
        "U1, A1, B, S, U2 <A1, A2, U3 <A1, A3",
        [safe(7, "skipped-compaction")],
        "S U3 A3",
    ),
    "a rewind stays after one": ("U1, A1, B, S, U2, A2, U3 <S, A3", [], "S U3 A3"),
    "a turn skips a compaction": ("U1, A1, B, S, U2 <A1, A2", [safe(5, "skipped-compaction")], "S U2 A2"),
    "a rewind goes behind one": ("U1, A1, U2, A2, B, S, U3 <A1, A3", [], "U1 A1 U3 A3"),
    "a call and its result are left behind": ("U1, C1, R1, A1 <U1", [safe(4, STRANDED)], "U1 [Bash] R1 A1"),
    "two replies are left behind": ("U1, A1, A2, A3 <U1", [safe(4, STRANDED)], "U1 A1 A2 A3"),
    "the rest is an old copy": ("U1, A1 time=90, U2 <U1 time=15, A2 time=99", [unsafe(3, STRANDED)], "U1 U2 A2"),
    "the rest is newer": ("U1, A1 time=90, U2 <U1 time=95, A2 time=99", [safe(3, STRANDED)], "U1 A1 U2 A2"),
    "a fork lies on the stranded branch": (
        "U1, A1, U2, A2, U3 <U2, A3, L <A1, U4",
        [safe(5, STRANDED), safe(7, STRANDED)],
        "U1 A1 U2 A2 U3 A3 U4",
    ),
    "a reply follows, so it is no rewind": ("U1, A1, A2, U2, A3 <A1", [safe(5, STRANDED)], "U1 A1 A2 U2 A3"),
    "a command follows, so it is no rewind": ("U1, A1, A2, M <A1", [safe(4, STRANDED)], f"U1 A1 A2 {MODEL}"),
    "a command on the branch stays out": ("U1, A1, M, U2 <U1", [safe(4, STRANDED)], "U1 A1 U2"),
    "a later exchange does not move the splice": (
        "U1, A1, U2, C2 <U1, R2",
        [safe(4, STRANDED)],
        "U1 A1 U2 [Bash] R2",
    ),
    "thinking is left behind after a turn": ("U1, A1, U2, K9 <A1, A2 <U2", [], "U1 A1 U2 A2"),
    "a rewound turn holds a result": ("U1, A1, U2, C2, R2, A2, U3 <A1, A3", [], "U1 A1 U3 A3"),
    "a result and a prompt are left behind": ("U1, C1, R1, U2, A2 <C1", [safe(5, STRANDED)], "U1 [Bash] R1 U2 A2"),
    "only a stray result follows the branch": ("U1, A1, R9 <U1", [safe(3, "wrong-tip")], "U1 A1"),
    "a prompt at a root is not part of the branch": (
        "U1, A1, U9 <null, U2 <U1",
        [unplaced(3, NULL), safe(4, STRANDED)],
        "U1 A1 U2",
    ),
    "what follows /clear is not either": ("U1, A1, X <gone, U9, A9, L <A1, U2", [], "U1 A1 U2"),
    "the branch's break follows progress": (
        "U1, P, A1 <gone, L <U1, U2",
        ["3 warning dangling-parent safe-fix", safe(4, STRANDED)],
        "U1 A1 U2",
    ),
    "the branch has a break, and the file another": (
        "U1, A1, U2 <gone, A2 <lost, U3 <U2",
        [safe(3, DANGLING), "4 warning dangling-parent safe-fix", safe(5, STRANDED)],
        "U1 A1 U2 A2 U3",
    ),
    "the branch has a root of its own, behind progress": (
        "U1, P, A1 <null, U2, A2 <P",
        [safe(2, STRANDED)],
        "U1 A1 U2 A2",
    ),
    "an attempt is given up for thinking": ("U1, A1, K2 <U1, A2", [], "U1 A2"),
    "a prompt is left behind with the start of its reply": (
        "U1, U2, A1 reply=m, L <U1, A2 reply=m",
        [safe(4, STRANDED)],
        "U1 U2 A1 A2",
    ),
    "bookkeeping forks inside one reply": (
        "U1, A1 reply=m, A2 reply=m, L <A1, U2, A3, U3 <gone",
        [safe(7, DANGLING)],
        "U1 A1 A2 U2 A3 U3",
    ),
    "a result forks inside one reply": (
        "U1, C1 reply=m, A1 reply=m, R1 <C1, A2, U2 <gone",
        [safe(6, DANGLING)],
        "U1 [Bash] A1 R1 A2 U2",
    ),
    "a break follows a splice": (
        "U1, U2, L <U1, A1 <gone, E <U1",
        [safe(4, DANGLING), safe(5, "late-system-row")],
        "U1 U2 A1",
    ),
    "the fork's parent is gone, and a command follows": (
        "U1, A1 <gone, M <gone",
        [safe(2, DANGLING), safe(3, STRANDED)],
        f"U1 A1 {MODEL}",
    ),
    "the branch follows zeros": ("U1 zeroed, A1, U2 <U1", [safe(1, TORN), safe(3, STRANDED)], "A1 U2"),
    "a reply with no id is a second answer too": ("U1, A1, A2 <U1 reply=", [], "U1 A2"),
    "a reply with no time is no cycle": ("U1, A1, U2, A9 <U1 time=none, A2 <U2", [], "U1 A1 U2 A2"),
    "a rewound prompt is dated before its parent": (
        "U1, A1, U9 <A2 time=5, U2 <A1, A2, U3 <gone",
        [safe(6, DANGLING)],
        "U1 A1 U2 A2 U3",
    ),
    "late bookkeeping strands a turn inside one reply": (
        "U1, A1 reply=m, U2, A2, L <A1, A3 reply=m, U3",
        [safe(7, STRANDED)],
        "U1 A1 U2 A2 A3 U3",
    ),
    "a reply with no time lies beside a break": (
        "U1, A1 <gone, A9 <U1 time=none, U2 <A1",
        [safe(2, DANGLING)],
        "U1 A1 U2",
    ),
    "a prompt divides the parts of one reply": (
        "U1, U2, A1 <U1 reply=m, A2 <U2 reply=m, U3 <gone",
        [safe(2, STRANDED), safe(5, DANGLING)],
        "U1 U2 A1 A2 U3",
    ),
    "an error forks before a broken reply that is newer than the rest": (
        "U1, A1 <gone time=60, F <U1, U2",
        [unsafe(2, DANGLING), unsafe(2, "wrong-tip"), unsafe(3, STRANDED)],
        "U1 U2",
    ),
    "an error forks before a broken reply": (
        "U1, A1 <gone time=60, F <U1, U2 time=70",
        [f"2 warning {DANGLING} safe-fix", safe(3, STRANDED)],
        "U1 A1 U2",
    ),
}

RETRIES = {
    "it hangs off stale progress": (
        "U1, A1, U2, A2, U3, F, P <A1, U4 text=U3, A4",
        [safe(8, "orphaned-retry")],
        "U1 A1 U2 A2 U3 A4",
    ),
    "it is sent from just before an older prompt": (
        "U1, A1, U2, A2, U3, F, U4 <A1 text=U3, A4",
        [doubt(7, "orphaned-retry")],
        "U1 A1 U3 A4",
    ),
    "its text differs, so it is a rewind": ("U1, A1, U2, A2, U3, F, U4 <A1, A4", [], "U1 A1 U4 A4"),
    "nothing failed, so it is a rewind": ("U1, F, A1, U2, A2, U3, U4 <A1 text=U3, A4", [], "U1 A1 U3 A4"),
    "the first was answered, so it is a rewind": ("U1, A1, U2, A2, U3, F, A3, U4 <A1 text=U3", [], "U1 A1 U3"),
    "it hangs off the middle of a turn": (
        "U1, C1, R1, A1, U2, F, U3 <R1 text=U2, A3",
        [safe(7, "orphaned-retry")],
        "U1 [Bash] R1 A1 U2 A3",
    ),
    "older bookkeeping does not explain it": (
        "U1, A1, L, U2, A2, U3, F, U4 <L text=U3, A4",
        [doubt(8, "orphaned-retry")],
        "U1 A1 U3 A4",
    ),
    "/clear comes between": ("U1, A1, U2, F, X <null, U3 text=U2, A3", [], f"{CLEAR} U2 A3"),
    "it follows the first": ("U1, A1, U2, F, U3 text=U2, F2, U4 text=U2, A4", [], "U1 A1 U2 U2 U2 A4"),
    "it stands beside the first": ("U1, A1, L, U2, F, U3 <A1 text=U2, A3", [], "U1 A1 U2 A3"),
    "the first send is the root": ("U1, F, U2 <gone text=U1", [safe(3, DANGLING)], "U1 U1"),
    "a row that is not late does not explain it": (
        "U1, A1, U2, A2, U3, F, T <A1, U4 text=U3, A4",
        [doubt(8, "orphaned-retry")],
        "U1 A1 U3 A4",
    ),
    "a failed send is not spliced in": (
        "U1, A1, U2, F, U3 <A1 text=U2, A3, L <U3, U4",
        [safe(7, STRANDED)],
        "U1 A1 U2 A3 U4",
    ),
    "nor is it with a stranded reply": (
        "U1, A1, U2, F, L <U1, U3 text=U2, A3",
        [safe(6, "orphaned-retry")],
        "U1 A1 U2 A3",
    ),
    "its parent is written after it": ("U1, U2, F, U3 <A3 text=U2, A3", [safe(4, "orphaned-retry")], "U1 U2 A3"),
    "a failed send is left out of a splice": (
        "U1, A1, U2, F, U3 <A1 text=U2, A3, L <U1, U4",
        [safe(7, STRANDED)],
        "U1 A1 U2 A3 U4",
    ),
    "a failed send with a broken link stays out": (
        "U1, A1, U2 <lost, F, U3 <U1 text=U2",
        [safe(5, STRANDED)],
        "U1 A1 U2",
    ),
}

TIPS = {
    "late progress": ("U1, A1, U2, A2, P <A1", [safe(5, "progress-tip")], "U1 A1 U2 A2"),
    "late progress behind a guess": (
        "U1, A1 tokens=9000, U2 <gone, A2 tokens=1000, L <A1",
        [doubt(3, DANGLING), unsafe(5, "late-system-row")],
        "U1 A1",
    ),
    "late progress behind a root": ("U1, A1, U2 <null, L <A1", [doubt(3, NULL), unsafe(4, "late-system-row")], "U1 A1"),
    "late progress behind /clear": (
        "U1, A1, X <null, U2, L <A1",
        [safe(5, "late-system-row")],
        f"{CLEAR} U2",
    ),
    "a run of shell progress": (
        "U1, A1, P data=bash_progress, P2 data=bash_progress, U2",
        [safe(5, "skipped-parent")],
        "U1 A1 U2",
    ),
}

CYCLES = {
    "a row is its own parent": ("U1, A1 <A1, U2", [safe(2, CYCLE)], "U1 A1 U2"),
    "two such rows": ("U1, A1 <A1, U2 <U2", [safe(2, CYCLE), safe(3, CYCLE)], "U1 A1 U2"),
    "the link down the file is the fault": ("U1, A1 <L, L", [safe(2, CYCLE)], "U1 A1"),
    "it holds the last line": ("U1, A1 <A2, U2, A2", [safe(2, CYCLE)], "U1 A1 U2 A2"),
    "a break lies below it": ("U1 <A1, A1, U2 <gone", [safe(3, DANGLING)], "U1 A1 U2"),
    "it is on a rewound branch": ("U1, A1, U2 <A2, A2, U3 <A1, A3", [], "U1 A1 U3 A3"),
    "it is on a stranded branch": (
        "U1, A1 <A2, U2, A2, L <U1, U3",
        ["2 warning parent-cycle safe-fix", safe(5, STRANDED)],
        "U1 A1 U2 A2 U3",
    ),
    "a mend would close one": ("U1, C1 <R1, R1 <gone", [safe(2, CYCLE), safe(3, DANGLING)], "U1 [Bash] R1"),
    "a mend of a retry would close one": ("U1 <U2, F, U2 <gone text=U1", [safe(3, DANGLING)], "U1 U1"),
    "it is above the swapped last lines": ("A1 <U1 time=20, U1 <U1 time=10", [safe(2, "wrong-tip")], "U1 A1"),
    "a child from above is not the row before a break": ("U1 <U2, U2, A2 <gone", [safe(3, DANGLING)], "U1 U2 A2"),
    "the only row before a root descends from it": ("U1 <U2, U2 <null", [], "U1 U2"),
    "the only row before a break descends from it": ("A1 <U2, U2 <gone, A2", [], "U2 A2"),
    "the only row before a reply at a root does": ("U1 <A1, A1 <null, U2", [], "A1 U2"),
    "a prompt begins it, so it stays out": ("U1, U9 <A9, A9, U2 <U1", [], "U1 U2"),
    "it is not taken for a branch": (
        "U1, C1 <A1, R1, A1, R9",
        [safe(2, CYCLE), "5 warning unpaired-tool-call unsafe-fix"],
        "U1 [Bash] R1 A1",
    ),
    "a result above its parent is none": ("U1, R9 <A1, A1 <U1", ["2 warning unpaired-tool-call unsafe-fix"], "U1 A1"),
    "its newest row is not the last": ("U1, L <A1, A1 <U2 time=50, U2 <L", [safe(3, CYCLE)], "U1 A1 U2"),
    "it runs through a boundary": ("B <S, S, A1 <B", [safe(3, SKIPPED)], "S A1"),
}

KEEPS = "U1, A1, U2, A2, B keeps=U2+A2, S"

COMPACTIONS = {
    "the link of a boundary does not count": ("U1, A1, B <B, S, U2 <gone", [safe(5, DANGLING)], "S U2"),
    "a root follows the summary": ("U1, A1, B, S, U2 <null, A2", [safe(5, NULL)], "S U2 A2"),
    "a reply is left behind after it": ("B, S, U1, A1, U2 <U1", [safe(5, STRANDED)], "S U1 A1 U2"),
    "late bookkeeping skips the summary": ("U1, A1, B, S, L <B, U2, A2", [safe(5, SKIPPED)], "S U2 A2"),
    "a turn follows the kept rows": (f"{KEEPS}, U3 <A2, A3, U4 <gone", [safe(9, DANGLING)], "U2 A2 S U3 A3 U4"),
    "a rewind goes into them": ("U1, A1, U2, A2, B keeps=A1+U2+A2, S, U3 <A1, A3", [], "A1 S U3 A3"),
    "late bookkeeping strands one of them": (f"{KEEPS}, L <U2, U3", [safe(7, STRANDED)], "U2 A2 S U3"),
    "it strands a reply to them": ("U1, B keeps=U1, S, A1 <U1, L <U1, U2", [safe(5, STRANDED)], "U1 S A1 U2"),
    "what was not kept stays out": (
        "U1, A1, B keeps=U1, S, L <U1, U2, A2, U3 <gone",
        [safe(8, DANGLING)],
        "U1 S U2 A2 U3",
    ),
    "a root follows the only summary": ("B, S, U1 <null, A1", [safe(3, NULL)], "S U1 A1"),
    "a prompt is written between the boundary and the fork": ("B, U1, A1, L <B, U2", [safe(4, SKIPPED)], "U1 A1 U2"),
    "an old copy of a reply lies after it": ("B, S, A9 <gone time=5, U1 <S, A1", [loose(3)], "S U1 A1"),
    "an old copy seems to skip it": (
        "U1, B, S, U2, A2, A1 <U1 time=15",
        [unsafe(5, "wrong-tip"), unsafe(6, SKIPPED)],
        "U1 A1",
    ),
    "the prompt that caused it is older": ("B, S, U1 <gone time=5, A1", [safe(3, DANGLING)], "S U1 A1"),
    "two rows skip the summary": ("B, S, L <B, A1 <B", [safe(3, SKIPPED), safe(4, SKIPPED)], "S A1"),
}

GROUPS = {
    "two sessions": SESSIONS,
    "a missing parent": BREAKS,
    "a null parent": ROOTS,
    "an unreadable row": TEARS,
    "swapped lines": SWAPS,
    "a fork": FORKS,
    "a retry": RETRIES,
    "the tip": TIPS,
    "a cycle": CYCLES,
    "a compaction": COMPACTIONS,
}
CASES = {f"{group}: {name}": case for group, cases in GROUPS.items() for name, case in cases.items()}


@pytest.mark.parametrize(("rows", "found", "loaded"), CASES.values(), ids=CASES)
def test_what_is_found_and_what_a_plain_repair_restores(rows, found, loaded):
    """Messages are listed in the order of their lines."""
    path = write("shop.jsonl", sketch(rows))
    assert findings(path) == found
    assert "withheld" not in run("repair", path).stdout
    # A preview gives a command as the user typed it.
    assert " ".join(resumed(path, "2.1.358")) == loaded.replace(CLEAR, "/clear").replace(MODEL, "/model")


GUESSES = {name: rows for name, (rows, found, _) in CASES.items() if any("unsafe" in each for each in found)}


@pytest.mark.parametrize("rows", GUESSES.values(), ids=GUESSES)
def test_the_proof_lets_every_guess_through_when_it_is_asked_for(rows):
    path = write("s.jsonl", sketch(rows))
    assert run("repair", "--strict", "--unsafe", path).exit_code == 0


def test_the_dry_run_says_what_a_guess_risks():
    path = write("s.jsonl", sketch(f"{OTHER}, U1 <null, A1"))
    assert "joins rows of different sessions" in run("repair", "--dry-run", "--strict", "--unsafe", path).stdout


def test_the_user_chooses_if_the_file_is_named_for_the_session_that_is_resumed():
    path = write("cafe.jsonl", sketch(SESSIONS["another session that is resumed instead"][0]))
    assert "2 error competing-tips no-fix" in findings(path)


def test_the_user_chooses_if_the_pointer_names_a_branch_that_the_compaction_did_not_summarise():
    rows = sketch("U1, A1, U9, A9, U2 <A1, A2, B, S, U3, A3", version="2.1.146")
    path = write("s.jsonl", rows + b'{"type":"last-prompt","leafUuid":"A9","sessionId":"shop"}\n')
    assert findings(path) == ["4 error competing-tips no-fix"]


@pytest.mark.parametrize(
    ("rows", "loaded"),
    [
        ("U1, A1, U2, A2, U3 <A1, A3", "U1 A1 U2 A2"),
        ("U1, A1, U2, A2, A4 <U4 time=60, U4 <A2 time=50, U3 <A1", "U1 A1 U2 A2 U4 A4"),
    ],
    ids=["in order", "with swapped lines"],
)
def test_a_chosen_branch_is_followed_to_its_end(rows, loaded):
    path = write("s.jsonl", sketch(rows))
    assert run("repair", "--tip", "U2", path).exit_code == 0
    assert " ".join(resumed(path, "2.1.358")) == loaded


def test_a_noted_rewind_to_a_row_holds_against_its_swapped_child():
    pointer = dumps({"type": "last-prompt", "leafUuid": "A1", "explicit": True, "sessionId": "shop"})
    path = write("s.jsonl", sketch("U1, U2 <A1 time=30, A1 <U1 time=20, A2 <U2", version="2.1.358") + pointer)
    assert findings(path) == [] and resumed(path) == ["U1", "A1"]


@pytest.mark.parametrize(("left", "loaded"), [(9, "U1 A1 A3"), (7, "A3")], ids=["enough", "too little"])
def test_what_a_tear_leaves_of_the_parents_id_shows_a_rewind(left, loaded):
    rows = sketch("U1, A1 id=first-answer, U2, A2, U3 <first-answer, A3").splitlines(keepends=True)
    rows[4] = rows[4][: len(b'{"parentUuid":"') + left] + b"\n"
    path = write("s.jsonl", b"".join(rows))
    assert run("repair", path).exit_code == (loaded == "A3") and " ".join(resumed(path)) == loaded


def test_two_links_that_cannot_be_read_show_no_rewind():
    path = write("s.jsonl", sketch("U0, A0, U1, A1, U2 <bad, A2, U3 <bad, A3").replace(b'"bad"', b"7"))
    assert [entry["parent"] for entry in report("show", path)["entries"]][4::2] == ["(unknown)"] * 2
    run("repair", path)
    assert " ".join(resumed(path)) == "U0 A0 U1 A1 U2 A2 U3 A3"


def test_a_safe_relink_declares_no_risk_and_a_guess_declares_its_own():
    for tokens, is_a_guess in ((2500, False), (1500, True)):
        path = write("s.jsonl", sketch(f"U1, A1 tokens=2000, U2 <gone, A2 tokens={tokens}"))
        said = " ".join(run("repair", "--dry-run", "--unsafe", path).stdout.split())
        assert (Waiver.REVIVES.value in said) == is_a_guess


# pi, whose user can branch at any row


def pi_file(*rows):
    """The four messages of the healthy fixture, then rows as (id, parent, type)."""
    more = [
        {"type": type, "id": id, "parentId": parent, "timestamp": "2026-03-22T11:00:00.000Z", "summary": id}
        for id, parent, type in rows
    ]
    healthy = (FIXTURES / "healthy/pi.jsonl").read_bytes().splitlines(keepends=True)[:5]
    return write("s.jsonl", b"".join([*healthy, *map(dumps, more)]))


def test_the_summary_of_a_branch_is_not_linked_safely_to_the_row_before_it():
    assert findings(pi_file(("s", "gone", "branch_summary"))) == [unsafe(6, DANGLING)]
    assert findings(pi_file(("s", "gone", "label"))) == [safe(6, DANGLING)]


@pytest.mark.parametrize(("type", "expected"), [("branch_summary", unsafe), ("label", safe)])
def test_nor_are_the_remains_of_one(type, expected):
    path = pi_file(("s", "gone", type), ("next", "s", "label"))
    path.write_bytes(path.read_bytes().replace(b'"parentId":"gone"', b'"pare\0\0'))
    assert findings(path) == [expected(6, TORN)]


def test_in_pi_any_two_children_of_a_missing_row_show_a_branch():
    path = pi_file(("a", "gone", "label"), ("dead", "a", "branch_summary"), ("b", "gone", "label"))
    assert run("repair", path).exit_code == 0 and "dead" not in resumed(path)


def test_in_pi_a_prompt_at_a_root_is_a_fresh_start():
    assert findings(write("s.jsonl", lines(talk(r3={"parentId": None})))) == []


def test_in_pi_a_prompt_may_be_sent_again_from_anywhere():
    failure = message(8, 7, "assistant", [], stopReason="error", errorMessage="Overloaded")
    rows = [*talk(), message(7, 6, "user", "Again"), failure, message(9, 1, "user", "Again")]
    assert findings(write("s.jsonl", lines(rows))) == []


# Which fixes of records are safe


def test_a_repeated_row_goes_safely_only_if_it_says_the_same():
    rows = "U1, A1, U2, A2, A1 <U1 time=20 text={}"
    assert findings(write("s.jsonl", sketch(rows.format("A1"), version="2.1.146"))) == [safe(5, "repeated-id")]
    assert findings(write("s.jsonl", sketch(rows.format("new"), version="2.1.146"))) == [unsafe(5, "repeated-id")]


def test_an_invalid_row_goes_safely_only_if_it_holds_no_text():
    data, field = sketch("U1, A1, U2, A2"), b'"message":{"role":"user","content":"U2"}'
    assert findings(write("s.jsonl", data.replace(field, b'"message":null'))) == [safe(3, "invalid-record")]
    assert findings(write("s.jsonl", data.replace(field, b'"message":"Fix it"'))) == [unsafe(3, "invalid-record")]


def test_a_row_without_an_id_is_linked_safely_only_if_the_tokens_allow():
    for tokens, expected in ((2500, safe), (1500, unsafe)):
        data = sketch(f"U1, A1 tokens=2000, U2, A2 tokens={tokens}")
        path = write("s.jsonl", data.replace(b'"uuid":"U2",', b"").replace(b'"parentUuid":"A1",', b""))
        assert expected(3, "missing-id") in findings(path)


@pytest.mark.parametrize(("before", "kind"), [("V", "command"), ("T", "prompt")])
def test_a_command_after_a_caveat_is_no_prompt_even_if_a_reply_comes_next(before, kind):
    entries = report("show", write("s.jsonl", sketch(f"U1, A1, {before}, M, A2")))["entries"]
    assert [entry["kind"] for entry in entries if entry["id"] == "M"] == [kind]


def test_a_step_says_how_many_lines_and_bytes_it_removes():
    path = write("s.jsonl", sketch("U1, A1, U2 torn"))
    assert "(removes 1 line, 51 bytes)" in run("repair", "--dry-run", path).stdout
