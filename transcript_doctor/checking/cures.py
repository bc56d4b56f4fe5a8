"""The least destructive command that removes a session's faults. Each candidate is first tried in memory."""

from __future__ import annotations

from collections.abc import Iterator

from ..analysis.loss import Analysis
from ..lint.lines import LONE_SURROGATE
from ..lint.request.causes import Cause
from ..lint.request.checks import REFUSED_TURNS, is_about_size
from ..lint.request.stuck import Stuck, stuck_on
from ..lint.rule import Fault, Layer
from ..sessions.tips import resolve_tip
from .config import Settings
from .refusal_cures import cures_for_refusals
from .rescuing import RescueOptions
from .results import REPAIR, Advice
from .trials import EXPORT, Trials

_NEW_SESSION = "To go on in a new session"
_PREVIEW = Advice("To preview the unsafe fixes", ["repair", "--unsafe", "--dry-run"])


def cures(analysis: Analysis, faults: list[Fault], settings: Settings) -> Iterator[Advice]:
    """Yield the cures, the best first. Each is tried only when the caller asks for the next one."""
    trials = Trials(analysis, faults, settings)
    reported = [fault for fault in faults if settings.reports(fault.rule, analysis.session.path)]
    stuck = analysis.once(stuck_on) if any(fault.rule == REFUSED_TURNS.id for fault in reported) else None
    if analysis.session.origin.encoding:
        yield from trials.rescue("To go on in a new session, in UTF-8", RescueOptions())
        yield from trials.plain_text_rescues()
        yield Advice("Save the file as UTF-8, and scan it again.")
    if stuck and not _is_explained(stuck, trials.damage):
        yield from cures_for_refusals(trials, stuck)
    if trials.damage:
        yield from _cures_for_damage(trials)
    elif not stuck:
        yield from _suggested_by(reported, trials)
    if trials.damage or stuck:
        yield EXPORT


def _is_explained(stuck: Stuck, damage: list[Fault]) -> bool:
    """Whether the cure for the damage will also end the refusals, or must come first anyway."""
    if stuck.cause == Cause.MODEL:
        return bool(damage)
    errors = [fault for fault in damage if fault.severity == "error"]
    if stuck.cause == Cause.CONTENT:
        return any(map(_gets_requests_refused, errors))
    return stuck.cause != Cause.POLICY and any(map(is_about_size, errors))


def _gets_requests_refused(fault: Fault) -> bool:
    return fault.layer == Layer.REQUEST or fault.rule == LONE_SURROGATE.id


def _cures_for_damage(trials: Trials) -> Iterator[Advice]:
    safe_repair = trials.repair()
    if safe_repair.mends_all:
        yield REPAIR
    if choice := next((fault for fault in trials.damage if fault.needs_choice), None):
        yield from _cures_by_choice(trials, choice.related[0].row.id)
    only_safe = [Advice("To apply only the safe fixes", ["repair"])] if safe_repair.mends_any else []
    unsafe_advice = Advice("To repair, with the unsafe fixes", ["repair", "--unsafe"], [*only_safe, _PREVIEW])
    unsafe_repair = trials.repair(unsafe=True)
    if unsafe_repair.mends_all:
        yield unsafe_advice
    for advice in _rescues(trials):
        yield advice._replace(alternatives=only_safe)
    # Nothing removes every fault, as when some messages were never saved. A part is better than none.
    if safe_repair.mends_any:
        yield Advice("To repair what can be repaired", ["repair"])
    if unsafe_repair.mends_any:
        yield unsafe_advice
    yield from _suggested_by(trials.damage, trials)


def _cures_by_choice(trials: Trials, tip: str) -> Iterator[Advice]:
    goal, words = "To keep the branch written last", ["repair", "--tip", trials.analysis.graph.short_id(tip)]
    safe_repair = trials.repair(tip=tip)
    if safe_repair.mends_all:
        yield Advice(goal, words)
    yield from trials.rescue(goal, RescueOptions(tip=tip))
    if trials.repair(unsafe=True, tip=tip).mends_all:
        yield Advice(goal, [*words, "--unsafe"])
    yield from trials.rescue(goal, RescueOptions(tip=tip, unsafe=True))
    if safe_repair.mends_any:
        yield Advice(goal, words)


def _rescues(trials: Trials) -> Iterator[Advice]:
    analysis, damage = trials.analysis, trials.damage
    refused = [fault for fault in damage if _gets_requests_refused(fault)]
    # Such a fault shows only through the API's recorded errors. A rescue drops those, so its proof would pass even if
    # the new session had the same fault.
    if all(fault.fix or fault.way_out for fault in refused):
        suggested = [fault for fault in damage if "rescue" in fault.way_out[:1]]
        yield from _suggested_by(suggested, trials)
        if suggested or analysis.worst.lost or any(fault.fix for fault in damage):
            yield from _restoring_rescues(trials)
    if any(map(is_about_size, damage)):
        yield from trials.smaller_rescues()
    is_beyond_cure = all("export" in fault.way_out[:1] for fault in damage)
    if not is_beyond_cure and (refused or analysis.newest.resumed.failure):
        yield from trials.plain_text_rescues()


def _restoring_rescues(trials: Trials) -> Iterator[Advice]:
    """A rescue leaves out what it cannot prove, so it is a cure only if it gives back some of what was lost."""
    old = trials.analysis
    for unsafe in (False, True):
        options = RescueOptions(unsafe=unsafe)
        yield from trials.rescue(
            _NEW_SESSION, options, lambda new: not old.worst.lost or len(new.messages) > old.resumed
        )


def _suggested_by(faults: list[Fault], trials: Trials) -> Iterator[Advice]:
    """The commands that the checks themselves name. A check gives `rescue` no flags but `--tip` and `--unsafe`."""
    for words in dict.fromkeys(tuple(fault.way_out) for fault in faults if fault.way_out):
        if words[0] == "rescue":
            tip = resolve_tip(trials.analysis.session, words[words.index("--tip") + 1]) if "--tip" in words else None
            yield from trials.rescue(_NEW_SESSION, RescueOptions(tip=tip, unsafe="--unsafe" in words))
        else:
            yield EXPORT._replace(words=list(words))
