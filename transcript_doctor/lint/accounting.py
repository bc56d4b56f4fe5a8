"""Make sure that every lost message has a finding, even where no other rule knows why it is lost."""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ..adapter.home import Remnant
from ..analysis.accounting import is_amid_discarded, unplaced_branches
from ..analysis.branches import SideBranch
from ..analysis.loss import Analysis
from ..conversation.previews import preview_of
from ..core.entry import NAMELESS
from ..core.session import Session
from ..words import count, cut_off
from .links import BROKEN_LINKS
from .rule import Fault, Layer, Rule

UNEXPLAINED_LOSS = Rule("unexplained-loss", Layer.GRAPH)
MISSING_MESSAGE = Rule("missing-message", Layer.CONTENT)
UNSENT_PROMPT = Rule("unsent-prompt", Layer.CONTENT)

EXPORT_LOST = ("export", "--only", "lost")


def unreported_losses(analysis: Analysis, faults: list[Fault]) -> Iterator[Fault]:
    """A fault for each loss that none of `faults`, which the rules have found, accounts for."""
    yield from _unexplained_loss(analysis, faults)
    if branches := analysis.once(unplaced_branches):
        # A branch is reported already if a client resumes it.
        reported = {place.row for fault in faults if fault.needs_choice for place in fault.related}
        for branch in branches:
            if not branch.root.flags & NAMELESS and reported.isdisjoint(branch.messages):
                yield _unplaced_branch(branch)


def _unexplained_loss(analysis: Analysis, faults: list[Fault]) -> Iterator[Fault]:
    """Report a loss of intended messages unless there is an error in the layer that could have caused it."""
    if not analysis.worst.lost:
        return
    faulty_layers = {fault.layer for fault in faults if fault.severity == "error"}
    is_caused_by_records = not analysis.lost_by_links or any(row.flags & NAMELESS for row in analysis.history.relinks)
    if Layer.GRAPH in faulty_layers or (faulty_layers - {Layer.CONTENT, Layer.REQUEST} and is_caused_by_records):
        return
    losses = analysis.by_links if analysis.lost_by_links else analysis.as_written
    losing = [loss for loss in losses if loss.lost]
    line = min(row.line for row in losing[0].lost)
    message = f"on {analysis.label(losing)}, {cut_off(len(losing[0].lost))}, from this line on, for no known cause"
    yield Fault("error", line, message, rule=UNEXPLAINED_LOSS.id, layer=UNEXPLAINED_LOSS.layer)


def _unplaced_branch(branch: SideBranch) -> Fault:
    """This is only a warning, because the row that is missing may have shown that the user discarded the branch."""
    root = branch.root
    if root.parent is None:
        rule, problem = BROKEN_LINKS["null"], f"this {root.kind} row has no parent"
    else:
        rule, problem = BROKEN_LINKS["missing"], f"this {root.kind} row's parent is not in the file"
    message = (
        f"{problem}, and nothing shows where it belongs; "
        f"resume leaves out {count(len(branch.messages), 'message')} from here on"
    )
    return Fault("warning", root.line, message, way_out=EXPORT_LOST, rule=rule.id, layer=rule.layer)


def missing_messages(analysis: Analysis, copies: Iterable[Remnant]) -> Iterator[Fault]:
    """For an agent's check: a fault for each of these copies of a message whose own row is gone."""
    for copy in copies:
        if copy.line and not is_amid_discarded(analysis, copy.line):
            message = f"this {copy.source} repeats a message whose own row is gone, so the model does not get it"
            yield Fault("warning", copy.line, message, quote=copy.text, way_out=EXPORT_LOST)


@UNSENT_PROMPT.check(Session)
def prompts_left_out(session: Session, analysis: Analysis) -> Iterator[Fault]:
    for row in analysis.unsent_prompts(analysis.newest):
        message = (
            f"on resume {session.agent.name} takes this prompt for a command and leaves it out, "
            "so the model sees the answer without the question"
        )
        yield Fault("warning", row.line, message, quote=preview_of(session, row), way_out=EXPORT_LOST)
