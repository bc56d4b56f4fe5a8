"""The least destructive command that removes a session's faults. Each candidate is first tried in memory."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from functools import partial

from ..analysis.loss import Analysis
from ..core.entry import REPLY, RESULT
from ..lint.lines import LONE_SURROGATE
from ..lint.request.causes import Cause
from ..lint.request.checks import REFUSED_TURNS, is_about_size
from ..lint.request.stuck import Stuck, stuck_on
from ..lint.rule import Fault, Layer
from .config import Settings
from .rescuing import RESCUED, RescueOptions
from .results import REPAIR, Advice
from .scanning import is_due
from .trials import rescue_options, rescue_words, try_repair, try_rescue
from .weight import Weight

_NEW_SESSION = "To go on in a new session"
_AS_TEXT = "To go on with the conversation as plain text"
_EXPORT = Advice("To get its text", ["export"])
_OTHER_MODEL = Advice(
    "The transcript is not the cause. Resume it with `--model` and a model that your provider serves."
)
_NOTHING_TO_DROP = Advice(
    "The session holds only plain text, so a rescue would send the same. If an empty session fails too, the cause is "
    "in the client's settings or your account."
)
_SMALL_WINDOW = 32_000  # tokens


class Cures:
    def __init__(self, analysis: Analysis, faults: list[Fault], settings: Settings) -> None:
        path = analysis.session.path
        self.analysis, self.faults, self.settings = analysis, faults, settings
        self.reported = [fault for fault in faults if settings.reports(fault.rule, path)]
        self.due = [fault for fault in faults if is_due(settings, path, fault) and fault.rule != REFUSED_TURNS.id]
        is_stuck = any(fault.rule == REFUSED_TURNS.id for fault in self.reported)
        self.stuck = analysis.once(stuck_on) if is_stuck else None

    def best(self) -> Advice | None:
        """None if there is nothing to cure."""
        return next(self._least_destructive_first(), None)

    def _least_destructive_first(self) -> Iterator[Advice]:
        if self.analysis.session.origin.encoding:
            yield Advice("No command can read the file until it is saved as UTF-8.")
        if self.stuck and not self._is_explained(self.stuck):
            yield from self._for_refusals(self.stuck)
        if self.due:
            yield from self._for_damage()
        elif not self.stuck:
            yield from self._suggested_by(self.reported)
        if self.due or self.stuck:
            yield _EXPORT

    # Faults that a rule knows

    def _for_damage(self) -> Iterator[Advice]:
        repair = partial(try_repair, self.analysis, self.faults, self.settings)
        safe_repair = repair()
        if safe_repair.mends_all:
            yield REPAIR
        only_safe = [Advice("To apply only the safe fixes", ["repair"])] if safe_repair.mends_any else []
        if choice := next((fault for fault in self.due if fault.needs_choice), None):
            yield from self._for_choice(choice.related[0].row.id)
        preview = Advice("To preview the unsafe fixes", ["repair", "--unsafe", "--dry-run"])
        unsafe_advice = Advice("To repair, with the unsafe fixes", ["repair", "--unsafe"], [*only_safe, preview])
        unsafe_repair = repair(unsafe=True)
        if unsafe_repair.mends_all:
            yield unsafe_advice
        for advice in self._rescues_for_damage():
            yield advice._replace(alternatives=only_safe)
        # Nothing removes every fault, as when some messages were never saved. A part is better than none.
        if safe_repair.mends_any:
            yield Advice("To repair what can be repaired", ["repair"])
        if unsafe_repair.mends_any:
            yield unsafe_advice
        yield from self._suggested_by(self.due)

    def _for_choice(self, tip: str) -> Iterator[Advice]:
        goal, words = "To keep the branch written last", ["repair", "--tip", self.analysis.graph.short_id(tip)]
        repair = partial(try_repair, self.analysis, self.faults, self.settings, tip=tip)
        safe_repair = repair()
        if safe_repair.mends_all:
            yield Advice(goal, words)
        yield from self._rescue(goal, RescueOptions(tip=tip))
        if repair(unsafe=True).mends_all:
            yield Advice(goal, [*words, "--unsafe"])
        yield from self._rescue(goal, RescueOptions(tip=tip, unsafe=True))
        if safe_repair.mends_any:
            yield Advice(goal, words)

    def _rescues_for_damage(self) -> Iterator[Advice]:
        analysis = self.analysis
        suggested = [fault for fault in self.due if fault.way_out and fault.way_out[0] == "rescue"]
        yield from self._suggested_by(suggested)
        if suggested or any(fault.fix for fault in self.due) or analysis.worst.lost:
            # A rescue leaves out what it cannot prove, so it is a cure only if it gives back what was lost.
            def restores(new: Analysis) -> bool:
                return not analysis.worst.lost or len(new.messages) > analysis.resumed

            yield from self._rescue(_NEW_SESSION, RescueOptions(), restores)
            yield from self._rescue(_NEW_SESSION, RescueOptions(unsafe=True), restores)
        if any(is_about_size(fault) for fault in self.due):
            yield from self._smaller("")
        is_beyond_cure = all(fault.way_out and fault.way_out[0] == "export" for fault in self.due)
        if not is_beyond_cure and (analysis.newest.resumed.failure or any(map(_refuses_requests, self.due))):
            yield from self._rescue(_AS_TEXT, RescueOptions(text_only=True))

    def _suggested_by(self, faults: list[Fault]) -> Iterator[Advice]:
        """The commands that the checks themselves name."""
        for words in dict.fromkeys(tuple(fault.way_out) for fault in faults if fault.way_out):
            if words[0] == "rescue":
                yield from self._rescue(_NEW_SESSION, rescue_options(self.analysis, words))
            else:
                yield _EXPORT._replace(words=list(words))

    # Refusals that no rule explains

    def _is_explained(self, stuck: Stuck) -> bool:
        """Whether the cure for the errors will also end the refusals, or must come first anyway."""
        if stuck.cause == Cause.MODEL:
            return bool(self.due)
        errors = [fault for fault in self.due if fault.severity == "error"]
        if stuck.cause == Cause.CONTENT:
            return any(map(_refuses_requests, errors))
        return stuck.cause != Cause.POLICY and any(map(is_about_size, errors))

    def _for_refusals(self, stuck: Stuck) -> Iterator[Advice]:
        if stuck.cause == Cause.MODEL:
            yield _OTHER_MODEL
        if stuck.cause in (Cause.SIZE, Cause.DROPPED):
            yield from self._smaller(stuck.failures[-1].message)
        turn = stuck.named_turn or stuck.first_turn
        before = RescueOptions(before=turn.line) if turn and turn.start >= 0 else None
        if before and stuck.cause == Cause.POLICY and self._only_prompts_follow(stuck):
            # The filter may object to the prompt or to an older tool output. Both go, and no answered turn is cut.
            goal = "To go on as plain text, without the blocked prompts"
            for advice in self._rescue_by_any_means(goal, before._replace(text_only=True)):
                yield advice._replace(alternatives=[*self._rescue("To drop only the blocked prompts", before)])
        if stuck.cause in (Cause.CONTENT, Cause.POLICY) and not self.due and self._is_bare_text():
            if stuck.cause == Cause.CONTENT and self.analysis.once(Weight).tokens >= _SMALL_WINDOW:
                yield from self._smaller("")  # Some servers do not say that the size is what they refuse.
            yield _NOTHING_TO_DROP._replace(alternatives=[_EXPORT])
        for advice in self._rescue_by_any_means(_AS_TEXT, RescueOptions(text_only=True)):
            cut = self._rescue(f"To drop the turns from line {before.before} on instead", before) if before else ()
            yield advice._replace(alternatives=list(cut))

    def _is_bare_text(self) -> bool:
        """Whether `--text-only` would change nothing: there is only text, which the user typed or a rescue wrote."""
        session, messages = self.analysis.session, self.analysis.messages
        if any(row.kind == REPLY for row in messages) and not session.title.endswith(RESCUED):
            return False
        return all(block.kind == "text" for row in messages for block in session.blocks(row))

    def _only_prompts_follow(self, stuck: Stuck) -> bool:
        first = stuck.first_turn
        later = (row for row in self.analysis.messages if first and row.start >= first.start)
        return first is not None and not any(row.kind in (REPLY, RESULT) for row in later)

    def _smaller(self, complaint: str) -> Iterator[Advice]:
        old = self.analysis.once(Weight)
        for text_only in (False, True):
            for budget in old.budgets(complaint):

                def is_light(new: Analysis, budget: int = budget) -> bool:
                    weight = Weight(new)
                    return weight.size <= old.size // 2 if old.is_media_to_blame(complaint) else weight.tokens <= budget

                options = RescueOptions(text_only=text_only, fit=budget)
                yield from self._rescue_by_any_means("To go on in a smaller session", options, is_light)

    # Trials

    def _rescue(
        self, goal: str, options: RescueOptions, is_cured: Callable[[Analysis], bool] | None = None
    ) -> Iterator[Advice]:
        """The advice, if its trial succeeds."""
        if self.analysis.chosen:
            options = options._replace(tip=self.analysis.chosen.id)
        if try_rescue(self.analysis, options, is_cured):
            yield Advice(goal, rescue_words(self.analysis, options))

    def _rescue_by_any_means(
        self, goal: str, options: RescueOptions, is_cured: Callable[[Analysis], bool] | None = None
    ) -> Iterator[Advice]:
        """The same, and then with `--unsafe` if the session also has damage that needs it."""
        yield from self._rescue(goal, options, is_cured)
        if any(fault.fix and not fault.fix.safe for fault in self.due):
            yield from self._rescue(goal, options._replace(unsafe=True), is_cured)


def _refuses_requests(fault: Fault) -> bool:
    return fault.layer == Layer.CONTENT or fault.rule == LONE_SURROGATE.id
