"""The reasons for which the API refuses a request, and what each release does about them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum
from functools import cache
from typing import NamedTuple

from ...adapter.apis import MIB, Api
from ...adapter.requests import Defect
from ...core.entry import Entry
from ...core.fix import Fix
from ...lint.request.checks import OVERSIZED_IMAGE, OVERSIZED_REQUEST
from ...lint.rule import Layer, Place, Rule
from ...lint.shared import EMPTY_TEXT, UNREADABLE_MEDIA
from . import behaviours
from .behaviours import Behaviour, Release

MALFORMED_BLOCK = Rule("malformed-block", Layer.REQUEST)
ORPHANED_SERVER_RESULT = Rule("orphaned-server-result", Layer.REQUEST)
SPLIT_SERVER_CALL = Rule("split-server-call", Layer.REQUEST)
STALE_TOOL_REFERENCE = Rule("stale-tool-reference", Layer.REQUEST)
UNSIGNED_THINKING = Rule("unsigned-thinking", Layer.REQUEST)


class Outcome(Enum):
    """What a release does about refused content. The value is the wording that a finding uses."""

    STUCK = "fails on every turn"
    FAILS_ONCE = "fails once and then recovers"
    RETRIES = "is refused once and retries without it"
    COPES = "copes with it"


STUCK, FAILS_ONCE, RETRIES, COPES = Outcome


@dataclass(frozen=True, eq=False)
class Reason:
    rule: Rule
    problem: str
    changes: Sequence[tuple[Behaviour, Outcome]] = ()  # the outcome from each of these on, oldest first
    at_first: Outcome = STUCK
    is_client_limit: bool = False  # the client refuses it by itself, whichever provider it talks to

    def outcome(self, release: Release) -> Outcome:
        return next((outcome for since, outcome in reversed(self.changes) if release.has(since)), self.at_first)


class Refused(NamedTuple):
    """Content in one row for which a request is refused."""

    reason: Reason
    row: Entry
    fix: Fix | None
    related: Sequence[Place] = ()


_BAD_MEDIA = [(behaviours.RETRIES_WITHOUT_BAD_MEDIA, RETRIES)]
_TOO_LARGE = [(behaviours.REMEMBERS_REFUSED_MEDIA, FAILS_ONCE)]
_FOREIGN_SERVER_CALL = "this server tool call has another provider's id"
_NO_SERVER_CALL = "this server tool result has no call"

BLANK_PROMPT = Reason(EMPTY_TEXT, "this prompt is empty or only whitespace")
BLANK_USER_BLOCK = Reason(
    EMPTY_TEXT, "this message has a blank text block", [(behaviours.DROPS_BLANK_USER_BLOCK, COPES)]
)
NO_BLOCKS = Reason(EMPTY_TEXT, "this prompt has no content", [(behaviours.DROPS_PROMPT_WITHOUT_BLOCKS, COPES)])
EMPTY_REPLY = Reason(EMPTY_TEXT, "this reply has empty text and nothing else", at_first=COPES)
EMPTY_REPLY_TEXT = Reason(
    EMPTY_TEXT,
    "this reply has an empty text block",
    [(behaviours.SENDS_EMPTY_REPLY_TEXT, STUCK), (behaviours.DROPS_EMPTY_REPLY_TEXT, COPES)],
    at_first=COPES,
)

NO_SIGNATURE = Reason(
    UNSIGNED_THINKING, "this thinking block has no signature", [(behaviours.RETRIES_WITHOUT_UNSIGNED_THINKING, RETRIES)]
)
BAD_SIGNATURE = Reason(
    UNSIGNED_THINKING,
    "this thinking block has no valid signature",
    [(behaviours.RETRIES_WITHOUT_BADLY_SIGNED_THINKING, RETRIES)],
)
FOREIGN_SIGNATURE = Reason(
    UNSIGNED_THINKING,
    "this thinking was signed by a model other than Claude",
    [(behaviours.DROPS_FOREIGN_THINKING, COPES)],
)

UNKNOWN_KEYS = Reason(MALFORMED_BLOCK, "this block has keys that the API does not know")
BAD_TOOL_ID = Reason(MALFORMED_BLOCK, "this tool call has no id of the form that the API takes")
BAD_TOOL_NAME = Reason(
    MALFORMED_BLOCK, "this tool call's name is over 200 characters", [(behaviours.SHORTENS_TOOL_NAME, COPES)]
)
EMPTY_TOOL_NAME = Reason(MALFORMED_BLOCK, "this tool call's name is empty")
BAD_TOOL_INPUT = Reason(
    MALFORMED_BLOCK, "this tool call's input is not an object", [(behaviours.WRAPS_TOOL_INPUT, COPES)]
)
FOREIGN_SERVER_CALL = Reason(MALFORMED_BLOCK, _FOREIGN_SERVER_CALL)
FOREIGN_SERVER_CALL_WITH_PLAIN_RESULT = Reason(
    MALFORMED_BLOCK, _FOREIGN_SERVER_CALL, [(behaviours.DROPS_PLAIN_RESULT_IN_REPLY, COPES)]
)

SERVER_RESULT_ALONE = Reason(ORPHANED_SERVER_RESULT, _NO_SERVER_CALL)
PLAIN_RESULT_ALONE = Reason(ORPHANED_SERVER_RESULT, _NO_SERVER_CALL, [(behaviours.DROPS_PLAIN_RESULT_IN_REPLY, COPES)])
ROW_INSIDE_SERVER_CALL = Reason(SPLIT_SERVER_CALL, "this row lies between a server tool call and its result")
ATTACHMENT_INSIDE_SERVER_CALL = Reason(
    SPLIT_SERVER_CALL,
    "this attachment lies between a server tool call and its result",
    [(behaviours.MOVES_ATTACHMENT_OUT_OF_REPLY, COPES)],
)
SERVER_CALL_OFF_CHAIN = Reason(
    SPLIT_SERVER_CALL,
    "this server tool result does not descend from its call, so it is sent first",
    [(behaviours.ORDERS_SERVER_CALL_FIRST, COPES)],
)
REMOVED_TOOL = Reason(STALE_TOOL_REFERENCE, "this search result lists a tool that the API no longer finds")

IMAGE_BYTES = Reason(OVERSIZED_IMAGE, "this image is over 5 MB", _TOO_LARGE, is_client_limit=True)
IMAGE_PIXELS = Reason(OVERSIZED_IMAGE, "this image is over 8,000 pixels wide or high", _BAD_MEDIA)
IMAGE_PIXELS_AMONG_MANY = Reason(
    OVERSIZED_IMAGE, "this image is over 2,000 pixels wide or high, and one of more than 20", _BAD_MEDIA
)
NOT_AN_IMAGE = Reason(UNREADABLE_MEDIA, "this image's bytes are no image that the API reads", _BAD_MEDIA)
WRONG_IMAGE_TYPE = Reason(UNREADABLE_MEDIA, "this image is not of the type that it claims", _BAD_MEDIA)
NOT_A_PDF = Reason(UNREADABLE_MEDIA, "this document's bytes are not a PDF", _BAD_MEDIA)
ENCRYPTED_PDF = Reason(UNREADABLE_MEDIA, "this PDF is encrypted", _BAD_MEDIA)

# The reason for each defect that the general request check finds in a tool call.
FOR_DEFECT = {
    Defect.EMPTY_CALL_ID: BAD_TOOL_ID,
    Defect.MALFORMED_CALL_ID: BAD_TOOL_ID,
    Defect.EMPTY_TOOL_NAME: EMPTY_TOOL_NAME,
    Defect.LONG_TOOL_NAME: BAD_TOOL_NAME,
}


@cache
def request_too_large_for(api: Api) -> Reason:
    problem = f"images and documents take the request over {api.request_bytes // MIB} MB, the limit of {api.name}"
    return Reason(OVERSIZED_REQUEST, problem, _TOO_LARGE)


MEDIA_RULES = (OVERSIZED_IMAGE, OVERSIZED_REQUEST, UNREADABLE_MEDIA)
RULES = (
    EMPTY_TEXT,
    UNSIGNED_THINKING,
    MALFORMED_BLOCK,
    ORPHANED_SERVER_RESULT,
    SPLIT_SERVER_CALL,
    STALE_TOOL_REFERENCE,
    *MEDIA_RULES,
)
