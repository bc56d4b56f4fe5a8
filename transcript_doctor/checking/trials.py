"""Run a command's plan in memory, to see whether it removes what is wrong. Nothing is written beside the session."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.rule import Fault
from ..planning.plan import plan_repair
from ..sessions.tips import resolve_tip
from .config import Settings
from .rescuing import RescueOptions, trial_rescue
from .scanning import is_due


class RepairOutcome(NamedTuple):
    mends_any: bool = False
    mends_all: bool = False


def try_repair(
    analysis: Analysis, faults: list[Fault], settings: Settings, unsafe: bool = False, tip: str | None = None
) -> RepairOutcome:
    session = analysis.session

    def wanted(fault: Fault) -> bool:
        return fault.fix is not None and (unsafe or fault.fix.safe) and is_due(settings, session.path, fault)

    if session.origin.read_only:
        return RepairOutcome()
    if tip:
        analysis = Analysis(session, analysis.client, tip)
        faults = diagnose(analysis)
    plan = plan_repair(analysis, faults, wanted)
    is_whole = not any(is_due(settings, session.path, fault) for fault in plan.faults)
    return RepairOutcome(bool(plan.steps), bool(plan.steps) and is_whole)


def try_rescue(analysis: Analysis, options: RescueOptions, is_cured: Callable[[Analysis], bool] | None = None) -> bool:
    """Whether `rescue` would write a healthy session, of which `is_cured` holds too."""
    try:
        with trial_rescue(analysis.session, analysis.client, options) as new:
            return is_cured is None or is_cured(new)
    except (DoctorError, OSError):
        return False


def rescue_words(analysis: Analysis, options: RescueOptions) -> list[str]:
    """The command for these options, less the session."""
    words = ["rescue"]
    if options.tip:
        words += ["--tip", analysis.graph.short_id(options.tip)]
    if options.before:
        words += ["--before", str(options.before)]
    if options.text_only:
        words.append("--text-only")
    if options.fit:
        words += ["--fit", f"{options.fit // 1000}k"]
    return [*words, "--unsafe"] if options.unsafe else words


def rescue_options(analysis: Analysis, words: Sequence[str]) -> RescueOptions:
    """The options of a `rescue` that a check suggests. A check gives no other flags than these two."""
    tip = resolve_tip(analysis.session, words[words.index("--tip") + 1]) if "--tip" in words else None
    return RescueOptions(tip=tip, unsafe="--unsafe" in words)
