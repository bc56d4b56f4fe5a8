"""The note on failed requests that are too few, or of the wrong kind, for a finding to blame the session."""

from __future__ import annotations

from ..adapter.home import Note
from ..analysis.loss import Analysis
from ..lint.request.causes import Cause, cause_of
from ..lint.request.stuck import stuck_on, was_repaired_since
from ..lint.request.view import Request
from .config import Settings

REQUEST_FAILED = "request-failed"

_TEST = "if a new, empty session works and this one fails again"
_MEANINGS = {
    Cause.CONTENT: f"the API refused it; {_TEST}, `rescue --text-only` helps",
    Cause.POLICY: "a content filter blocked it; if the next one is blocked too, run `show` again",
    Cause.MODEL: "the API refused the model's name; resume with `--model` and a name that it serves",
    Cause.SIZE: "it was too large, so the session must be compacted or made smaller",
    Cause.DROPPED: f"the connection broke or the server failed; {_TEST}, `rescue --text-only` makes it much smaller",
    None: f"the cause may be the account, the settings or the network; {_TEST}, try `rescue --text-only`",
}


def failure_notes(analysis: Analysis, settings: Settings) -> list[Note]:
    """The error itself is not quoted, since a server may repeat words of the conversation."""
    failures = analysis.once(Request).failures
    if not failures or analysis.once(stuck_on):
        return []
    last, cause = failures[-1], cause_of(failures[-1])
    if was_repaired_since(analysis.session, last):
        return []
    message = f"the last request failed on line {last.line}: {_MEANINGS[cause]}"
    if cause != Cause.SIZE:
        return [Note(REQUEST_FAILED, message)]
    # Unlike other errors, this one is certain to come again, since a history only grows.
    from .trials import Trials  # It imports all that rescue needs.

    cure = next(Trials(analysis, [], settings).smaller_rescues(last.message), None)
    return [Note(REQUEST_FAILED, message, cure.words if cure else (), is_pressing=True)]
