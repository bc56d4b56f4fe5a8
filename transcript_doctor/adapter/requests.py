"""What an agent tells the request check: its API, what its client heals, and how it records a failed request."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Mapping, Sequence
from enum import Enum
from typing import ClassVar, Generic, Literal, NamedTuple

from ..core.blocks import Block
from ..core.entry import Entry
from ..core.fix import Edit, Fix
from ..values import JsonPath, Record
from .abilities import input_tokens_of
from .agent import A
from .apis import Api

ToolField = Literal["id", "name", "arguments"]


class Defect(Enum):
    """Something in a request that an API refuses. The value completes "this item has"."""

    CALL_WITHOUT_RESULT = "a tool call with no result"
    RESULT_WITHOUT_CALL = "a tool result with no call"
    RESULT_WITHOUT_ID = "a tool result that names no call"
    EMPTY_CALL_ID = "a tool call with no id"
    MALFORMED_CALL_ID = "a call id that is too long or holds a forbidden character"
    EMPTY_TOOL_NAME = "a tool call with no name"
    MALFORMED_TOOL_NAME = "a tool name that holds a forbidden character"
    LONG_TOOL_NAME = "a tool name that is too long"
    LONG_ARGUMENTS = "arguments, or a key in them, over the API's limit"
    LONG_RESULT = "a tool result over the API's limit"
    LONG_TEXT = "text over the API's limit"
    LARGE_IMAGE = "an image over the API's limit"
    LARGE_REQUEST = "media that takes the request over the API's limit"


PAIRING = frozenset({Defect.CALL_WITHOUT_RESULT, Defect.RESULT_WITHOUT_CALL})


class FailedRequest(NamedTuple):
    """An error that the client recorded in place of a reply."""

    line: int
    start: int  # the offset of its record
    message: str  # the server's words, or else the client's
    status: object = None  # the HTTP status, if the record has a field for it
    code: str = ""  # the client's or the server's name for this kind of error


class SendsRequests(ABC, Generic[A]):
    """An ability of an `Agent`. It is all that the request check and `refused-turns` need."""

    heals: ClassVar[frozenset[Defect]] = frozenset()  # what the client mends by itself, which is never reported
    # Whether each error ends a turn of its own. Such a turn may have no row, if it failed before its prompt was saved.
    has_one_error_per_turn: ClassVar[bool] = False

    @abstractmethod
    def api(self, session: A, chain: Sequence[Entry]) -> Api | None:
        """The API to which the next request goes, as far as the session tells; None if no request is to be judged."""

    @abstractmethod
    def failed_requests(self, session: A, unanswered: Sequence[Entry]) -> Iterable[FailedRequest]:
        """The errors since the model last answered, oldest first. `unanswered` is the chain after that answer."""

    def request_tokens(self, session: A, reply: Entry) -> float:
        """The API's count for the request that this reply answered, wherever the client records it; 0 if unknown."""
        return input_tokens_of(session, reply)

    def row_named_in(self, complaint: str, sent: Sequence[Entry]) -> Entry | None:
        """The row that the server's complaint points to, such as by the number of a message."""
        return None


class RewritesBlocks(ABC):
    """An ability of an `Editor`, with which `repair` mends what the request check finds. Without it `rescue` does."""

    @abstractmethod
    def field_path(self, record: Record, block: Block, field: ToolField) -> JsonPath | None:
        """Where the record keeps this field of a call or a result; None if such a block has no such field."""

    @abstractmethod
    def text_part(self, text: str) -> Record:
        """A piece of content that can stand in the place of an image."""

    @abstractmethod
    def set_values(self, row: Entry, values: Mapping[JsonPath, object], note: str) -> list[Edit]:
        """Edits that set these values in the row's record. Empty if the file has no room for them."""


class MendsStrayResults(ABC):
    """An ability of an `Editor`."""

    @abstractmethod
    def mend_stray_results(self, row: Entry, calls: Collection[str], follows: Entry | None) -> Fix | None:
        """A fix for the row's results of these calls, which are not sent.

        `follows` is the row before the run of results that this row belongs to.
        """


def last_of(rows: Sequence[Entry], *kinds: str) -> Entry | None:
    return next((row for row in reversed(rows) if row.kind in kinds), None)
