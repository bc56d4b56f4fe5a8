"""A rule is declared once, beside its check. Its page in `rules/` says what it means and on which formats it runs."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from enum import IntEnum
from typing import Generic, NamedTuple, TypeVar

from .. import catalog
from ..analysis.loss import Analysis
from ..catalog import Severity
from ..core.entry import Entry
from ..core.fix import Fix
from ..core.session import Session

Checked = TypeVar("Checked", bound=Session)


class Layer(IntEnum):
    """Repair fixes the earliest faulty layer first, because a fault there can cause faults in the later layers."""

    FILE = 0  # After a fault in this layer nothing else can be judged, so no later check runs.
    BYTES = 1
    RECORDS = 2
    GRAPH = 3
    CONTENT = 4
    REQUEST = 5  # The client loads the session, but the API refuses what it sends.


class Place(NamedTuple):
    """A second row that a fault is about."""

    row: Entry
    label: str


class Fault(NamedTuple):
    """What a check found. The message never quotes conversation text."""

    severity: Severity
    line: int
    message: str
    fix: Fix | None = None
    related: Sequence[Place] = ()
    urgent: bool = False  # the client destroys the file at its next start, so it is reported first
    needs_choice: bool = False  # the user must pick one of the related rows with --tip
    quote: str = ""  # text from the file that explains the fault; only the text report shows it
    way_out: Sequence[str] = ()  # if there is no fix, the transcript-doctor command that helps, with its flags
    cure: Sequence[str] = ()  # another program's command for the user to run, if only that program may write
    rule: str = ""  # the engine fills in the rule and its layer
    layer: Layer = Layer.CONTENT


CheckFunction = Callable[[Checked, Analysis], Iterable[Fault]]
Condition = Callable[[Analysis], object]


class Rule:
    def __init__(self, id: str, layer: Layer) -> None:
        if id not in catalog.rule_ids():
            raise ValueError(f"the rule {id} has no page rules/{id}.md")
        self.id = id
        self.layer = layer

    def check(
        self, takes: type[Checked], only_if: Condition | None = None
    ) -> Callable[[CheckFunction[Checked]], Check[Checked]]:
        """Turn a function into this rule's check for one kind of session. Add it to a `CHECKS` list to run it.

        Checks that sort the same material into several rules can name the function that finds it as `only_if`.
        If it finds nothing, none of them is started.
        """
        return lambda function: Check(self, takes, function, only_if)


class Check(Generic[Checked]):
    """A function that finds the faults of one rule in one kind of session."""

    def __init__(
        self, rule: Rule, takes: type[Checked], function: CheckFunction[Checked], only_if: Condition | None
    ) -> None:
        self.rule = rule
        self.takes = takes
        self.function = function
        self.only_if = only_if

    def __call__(self, session: Checked, analysis: Analysis) -> Iterable[Fault]:
        return self.function(session, analysis)


def error_if(harmful: object) -> Severity:
    return "error" if harmful else "warning"
