"""Run a command's plan in memory, to see whether it removes what is wrong. Nothing is written beside the session."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial
from itertools import pairwise
from typing import NamedTuple

from ..analysis.loss import Analysis
from ..core.entry import PROMPT, REPLY
from ..errors import DoctorError
from ..lint.engine import diagnose
from ..lint.request.checks import REFUSED_TURNS
from ..lint.rule import Fault
from ..planning.plan import plan_repair
from .config import Settings
from .rescuing import RescueOptions, trial_rescue
from .results import Advice
from .scanning import is_due, is_to_be_fixed
from .weight import Weight

EXPORT = Advice("To get its text", ["export"])  # It needs no trial, since it works on any session.
IsCured = Callable[[Analysis], bool]  # takes the new session


class RepairOutcome(NamedTuple):
    mends_any: bool = False
    mends_all: bool = False


class Trials:
    """Tries repairs and rescues. A rescue method yields the advice to run that rescue only if the trial succeeds."""

    def __init__(self, analysis: Analysis, faults: list[Fault], settings: Settings) -> None:
        self.analysis, self.faults, self.settings = analysis, faults, settings
        self.damage = self._damage_among(faults)

    def _damage_among(self, faults: list[Fault]) -> list[Fault]:
        """The faults that fail a scan, except for refused requests, which are only a symptom."""
        path = self.analysis.session.path
        return [fault for fault in faults if is_due(self.settings, path, fault) and fault.rule != REFUSED_TURNS.id]

    def repair(self, unsafe: bool = False, tip: str | None = None) -> RepairOutcome:
        analysis, faults, session = self.analysis, self.faults, self.analysis.session
        if session.origin.read_only:
            return RepairOutcome()
        if tip:
            analysis = Analysis(session, analysis.client, tip)
            faults = diagnose(analysis)
        plan = plan_repair(analysis, faults, partial(is_to_be_fixed, self.settings, session.path, unsafe))
        return RepairOutcome(bool(plan.steps), bool(plan.steps) and not self._damage_among(plan.faults))

    def rescue(self, goal: str, options: RescueOptions, is_cured: IsCured | None = None) -> Iterator[Advice]:
        """The new session must be healthy, and `is_cured` must hold of it."""
        analysis = self.analysis
        if analysis.chosen:
            options = options._replace(tip=analysis.chosen.id)
        try:
            with trial_rescue(analysis.session, analysis.client, options) as new:
                succeeds = is_cured is None or is_cured(new)
        except (DoctorError, OSError):
            return
        if succeeds:
            yield Advice(goal, self._words_for(options))

    def rescue_by_any_means(
        self, goal: str, options: RescueOptions, is_cured: IsCured | None = None
    ) -> Iterator[Advice]:
        """Try the rescue with these options, and then with `--unsafe` if the session also has damage that needs it."""
        yield from self.rescue(goal, options, is_cured)
        if any(fault.fix and not fault.fix.safe for fault in self.damage):
            yield from self.rescue(goal, options._replace(unsafe=True), is_cured)

    def smaller_rescues(self, complaint: str = "") -> Iterator[Advice]:
        """Rescues with `--fit`. `complaint` is the server's, which may tell whether tokens or bytes must go."""
        old = self.analysis.once(Weight)

        all_turns, kept_turns = _answered_turns(self.analysis), 0

        def is_light(budget: int, new: Analysis) -> bool:
            nonlocal kept_turns
            weight, kept_turns = Weight(new), _answered_turns(new)
            return weight.size <= old.size // 2 if old.is_media_to_blame(complaint) else weight.tokens <= budget

        def rescues(budget: int, text_only: bool) -> Iterator[Advice]:
            options = RescueOptions(text_only=text_only, fit=budget)
            return self.rescue_by_any_means("To go on in a smaller session", options, partial(is_light, budget))

        for budget in old.budgets(complaint):
            for advice in rescues(budget, text_only=False):
                # Thinking cannot be cut from the agent's own rows. To lose it is better than to lose whole turns.
                if kept_turns < all_turns:
                    yield from (plain for plain in rescues(budget, text_only=True) if kept_turns >= all_turns)
                yield advice
        for budget in old.budgets(complaint):
            yield from rescues(budget, text_only=True)

    def plain_text_rescues(self) -> Iterator[Advice]:
        return self.rescue_by_any_means("To go on with the conversation as plain text", RescueOptions(text_only=True))

    def _words_for(self, options: RescueOptions) -> list[str]:
        words = ["rescue"]
        if options.tip:
            words += ["--tip", self.analysis.graph.short_id(options.tip)]
        if options.text_only:
            words.append("--text-only")
        if options.before:
            words += ["--before", str(options.before)]
        if options.fit:
            words += ["--fit", f"{options.fit // 1000}k"]
        return [*words, "--unsafe"] if options.unsafe else words


def _answered_turns(analysis: Analysis) -> int:
    kinds = [row.kind for row in analysis.messages if row.kind in (PROMPT, REPLY)]
    return list(pairwise(kinds)).count((PROMPT, REPLY))
