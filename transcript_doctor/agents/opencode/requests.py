"""The APIs that OpenCode talks to, what it heals in a request, and how it records a failed one."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence

from ...adapter.apis import ANTHROPIC, ANY_API, GEMINI, OPENAI_RESPONSES, Api, host_of_claude
from ...adapter.requests import PAIRING, Defect, FailedRequest, SendsRequests, last_of
from ...core.entry import ERROR, REPLY, SUMMARY, Entry
from ...values import dig, mapping, string, total
from .session import OpenCodeSession

_OWN_APIS = {"openai": OPENAI_RESPONSES, "google": GEMINI}  # by provider
_HOSTS_OF_CLAUDE = ("anthropic", "amazon-bedrock", "google-vertex-anthropic")
# Other vendors serve these models through Anthropic's protocol, but not by all of Anthropic's rules.
_OTHER_VENDORS = r"(?i)kimi|k2|glm|minimax|deepseek|qwen|mimo|gpt|gemini|grok"


def model_of(session: OpenCodeSession, chain: Sequence[Entry]) -> tuple[str, str]:
    """The provider and the model of the last request."""
    last = last_of(chain, REPLY, ERROR)
    reply = session.record(last) if last else {}
    model = mapping(reply.get("model"))
    return string(reply.get("providerID", model.get("providerID"))), string(reply.get("modelID", model.get("id")))


def goes_to_claude(session: OpenCodeSession, chain: Sequence[Entry]) -> bool:
    """A user's configuration may give a model any name, and then only the signatures of its thinking tell."""
    _, model = model_of(session, chain)
    return "claude" in model.lower() or (session.speaks_to_anthropic and not re.search(_OTHER_VENDORS, model))


class OpenCodeRequests(SendsRequests[OpenCodeSession]):
    heals = PAIRING | {Defect.RESULT_WITHOUT_ID}

    def api(self, session: OpenCodeSession, chain: Sequence[Entry]) -> Api:
        provider, model = model_of(session, chain)
        if not goes_to_claude(session, chain):
            return _OWN_APIS.get(provider, ANY_API)
        api = host_of_claude(model) if provider in _HOSTS_OF_CLAUDE else ANTHROPIC.assumed()
        return api._replace(call_id_characters="")  # For Claude, the client replaces the forbidden ones.

    def request_tokens(self, session: OpenCodeSession, reply: Entry) -> float:
        tokens = session.record(reply).get("tokens") if reply.kind != SUMMARY else None
        return total(tokens, "input") + total(dig(tokens, "cache"), "read", "write")

    def failed_requests(self, session: OpenCodeSession, unanswered: Sequence[Entry]) -> Iterator[FailedRequest]:
        for row in unanswered:
            if row.kind == ERROR:
                error = mapping(session.record(row).get("error"))
                details = mapping(error.get("data")) or error
                name = string(error.get("name", error.get("type")))
                # OpenCode's own names, such as `ContextOverflowError`, are turned into the words that servers use.
                code = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("Context Overflow", "context window")
                status = details.get("statusCode", details.get("status"))
                yield FailedRequest(row.line, row.start, string(details.get("message")), status, code)
