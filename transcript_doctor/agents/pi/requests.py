"""pi's APIs, what it heals, and how it records a failed request."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ...adapter.apis import ANTHROPIC, ANY_API, BEDROCK, GEMINI, OPENAI_RESPONSES, Api
from ...adapter.requests import Defect, FailedRequest, SendsRequests, last_of
from ...core.entry import ERROR, REPLY, Entry
from ...values import dig, mapping, string
from .session import PiSession

# For each value of a reply's `api`, the limits and the provider that is known to apply them.
_APIS = {
    "anthropic-messages": (ANTHROPIC, "anthropic"),
    "bedrock-converse-stream": (BEDROCK, "amazon-bedrock"),
    "openai-responses": (OPENAI_RESPONSES, "openai"),
    "openai-codex-responses": (OPENAI_RESPONSES, "openai-codex"),
    "azure-openai-responses": (OPENAI_RESPONSES, "azure-openai-responses"),
    "google-generative-ai": (GEMINI, "google"),
    "google-gemini-cli": (GEMINI, "google-gemini-cli"),
    "google-vertex": (GEMINI, "google-vertex"),
}


class PiRequests(SendsRequests[PiSession]):
    # It makes up a missing result, and rewrites the call ids of another model for the API that it talks to.
    heals = frozenset({Defect.CALL_WITHOUT_RESULT, Defect.MALFORMED_CALL_ID})

    def api(self, session: PiSession, chain: Sequence[Entry]) -> Api:
        last = last_of(chain, REPLY, ERROR)
        message = mapping(session.record(last).get("message")) if last else {}
        api, provider = _APIS.get(string(message.get("api")), (ANY_API, ""))
        return api if message.get("provider") == provider else api.assumed()

    def failed_requests(self, session: PiSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == ERROR:
                message = session.record(row).get("message")
                words, code = string(dig(message, "errorMessage")), string(dig(message, "errorType"))
                yield FailedRequest(row.line, row.start, words, code=code)
