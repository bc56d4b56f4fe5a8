"""Why a request failed, told from the HTTP status and the words of the error. The same words serve every agent."""

from __future__ import annotations

import re
from enum import Enum

from ...adapter.requests import FailedRequest


class Cause(Enum):
    CONTENT = "content"  # the API does not take something in the history
    SIZE = "size"  # the request is over the context window or the limit in bytes
    DROPPED = "dropped"  # the connection broke or the server failed, which the size of a request can cause
    POLICY = "policy"  # a content filter blocked the request
    MODEL = "model"  # the API does not serve the model that the session asks for


_LONGEST_MESSAGE = 4000  # characters that are looked at
_STATUS = r"^\W*(?:[\w ]*error\W*)?([45]\d\d)\b|\b(?:status|code|http)\W{1,4}([45]\d\d)\b"
_REFUSING_STATUSES = (400, 422)
_DROPPING_STATUSES = (408, 500, 502, 504)
_ACCOUNT_OR_LOAD_STATUSES = (401, 402, 429, 503, 529)

_TOO_LARGE = (
    r"(?:prompt|input|request|payload|entity|body|conversation|session|history)(?: is| was)?[ _]too[ _](?:long|large)"
    r"|context[ _](?:length|window|limit|size)|token count.{0,40}exceeds|too many (?:tokens|images)|too much media"
    r"|maximum prompt length|range of input length|(?:image|pdf)[\w ]{0,20} (?:too large|exceeds)"
)
_BLOCKED = (
    r"usage polic|content[ _](?:filter|polic|management)|invalid_prompt|cyber_policy|prohibited_content"
    r"|request blocked|inappropriate content|data_?inspection_?failed"
)
_NAMES_AN_ITEM = r"\b(?:messages|input|contents)(?:\.\d|\[\d)"
_ABOUT_THE_ACCOUNT = (
    r"credit|billing|balance|quota|(?:usage|rate|spend\w*)[ _]limit|extra usage|api[ _]key|/login|log ?in again"
    r"|authenticat|unauthorized|subscription|organization (?:has been disabled|must be verified)|terms of service"
    r"|consumer terms|location is not supported|overloaded|high demand"
)
_UNKNOWN_MODEL = (
    r"(?:unknown|invalid|unsupported|no such)[ _]model|model_not_(?:found|supported)|issue with the selected model"
    r"|not_found_error.{0,30}model|\bmodels?\b\W+(?:\S+ )?(?:is |was |has been )?"
    r"(?:not found|does not exist|not supported|not available|invalid|deprecated|retired)"
)
# The client's settings and tools go with every request, so a new session would be refused as well.
_ABOUT_THE_SETTINGS = (
    r"\btools(?:\.\d|\[\d)|invalid schema for function|tool names must be unique|unsupported[ _](?:parameter|value)"
    r"|max_(?:output_|completion_)?tokens|budget_tokens|\btemperature\b|anthropic-beta|reasoning[._]effort"
    r"|\btop_[pk]\b|tool_choice|service_tier|enable_thinking|\bthinking\.type|value of the \w+ parameter"
    r"|unknown parameter|unrecognized request argument"
)
# Many clients record no status. An error that calls the request invalid, or names a part of a history, is a refusal.
_REFUSED = (
    r"invalid[ _]?(?:request|argument|param|encrypted_content)|bad[ _]?request|validation_?exception"
    r"|improperly formed|malformed request|tool[ _](?:use|call|result)s?\b|tool_\w+_id|function[ _](?:call|response)"
    r"|thought[ _]?signature|thinking.? block|content block|reasoning_content|encrypted content|roles must alternate"
    r"|(?:could not|unable to) process (?:input )?image"
)
# The client compacts because the window is full, and tries again at each turn. A smaller session needs no compaction.
_FAILED_COMPACTION = r"error running (?:remote )?compact|compaction failed|summari[sz]ation failed|failed to compact"
_DROPPED = (
    r"econnreset|epipe|connection (?:dropped|reset|closed|error)|socket (?:hang up|connection was closed)"
    r"|stream[ _]disconnected|other side closed|^terminated$|timed out"
    r"|<html|<!doctype html"  # A gateway answers with a page of its own when a request is too large for it.
)


def cause_of(failure: FailedRequest) -> Cause | None:
    """None if the error has nothing to do with the session, as when the credit is used up or a login has expired."""
    message = failure.message[:_LONGEST_MESSAGE]
    status = failure.status if isinstance(failure.status, int) else _status_in(message)

    def says(pattern: str) -> bool:
        return any(re.search(pattern, words, re.IGNORECASE) for words in (message, failure.code))

    if status in _ACCOUNT_OR_LOAD_STATUSES:
        return None
    if says(_NAMES_AN_ITEM):  # Such a complaint may quote the conversation, so its other words prove nothing.
        return Cause.SIZE if says(r"image exceeds") else Cause.CONTENT
    if says(_ABOUT_THE_ACCOUNT):
        return None
    if status == 413 or says(_TOO_LARGE):
        return Cause.SIZE
    if says(_BLOCKED):
        return Cause.POLICY
    if says(_UNKNOWN_MODEL) and not says("image"):
        return Cause.MODEL
    if says(_ABOUT_THE_SETTINGS):
        return None
    if status in _REFUSING_STATUSES or (not status and says(_REFUSED)):
        return Cause.CONTENT
    if says(_FAILED_COMPACTION):
        return Cause.SIZE
    return Cause.DROPPED if status in _DROPPING_STATUSES or (not status and says(_DROPPED)) else None


def _status_in(message: str) -> int | None:
    found = re.search(_STATUS, message, re.IGNORECASE)
    return int(found[1] or found[2]) if found else None
