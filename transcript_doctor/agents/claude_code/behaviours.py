"""The table of what changed between releases of Claude Code. The loader's model and the content rules both read it.

Each row names the last release without the behaviour and the first with it. The two are neighbours on npm, and both
were run against a mock API. `docs/agents.md` and the pages in `rules/` say the same in words.
"""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import NamedTuple, TypeVar

from ...adapter.loader import Client
from ...adapter.versions import release_number

OLDEST_RUN = "2.1.81"  # the oldest release that was tested; older ones are assumed to behave like it
NEWEST_RUN = "2.1.358"


class Behaviour(NamedTuple):
    last_without: str
    first: str


DROPS_PROGRESS = Behaviour("2.1.84", "2.1.85")
STEPS_OVER_PROGRESS = Behaviour("2.1.85", "2.1.86")
PARSES_LARGE_FILES_WHOLE = Behaviour("2.1.89", "2.1.90")  # until SKIMS_LARGE_FILES_AGAIN
BRIDGES_MISSING_PARENT = Behaviour("2.1.90", "2.1.91")
STARTS_AT_LAST_LINE = Behaviour("2.1.100", "2.1.101")
READS_FIRST_GLUED_RECORD = Behaviour("2.1.112", "2.1.113")
IGNORES_ONLY_LEAF = Behaviour("2.1.114", "2.1.116")  # earlier releases resume a file with one leaf from that leaf
FAILS_AT_NULL_LINE = Behaviour("2.1.114", "2.1.116")  # until SKIPS_NULL_LINE; earlier releases stop at that line
SKIMS_LARGE_FILES_AGAIN = Behaviour("2.1.114", "2.1.116")
FOLLOWS_POINTER = Behaviour("2.1.119", "2.1.120")
SKIPS_NULS_WHEN_SKIMMING = Behaviour("2.1.120", "2.1.121")
SKIMS_ONLY_WHOLE_CHAINS = Behaviour("2.1.121", "2.1.122")
READS_KEPT_LIST = Behaviour("2.1.140", "2.1.141")
MENDS_LINK_BEHIND_KEPT_ROWS = Behaviour("2.1.148", "2.1.149")
SKIPS_NULL_LINE = Behaviour("2.1.227", "2.1.228")
SURVIVES_REPEATED_ROWS = Behaviour("2.1.252", "2.1.257")
COMPLETES_SKIMMED_REPLIES = Behaviour("2.1.266", "2.1.267")
SKIPS_ROW_WITHOUT_MESSAGE = Behaviour("2.1.274", "2.1.275")
FINDS_RESULT_BY_CALL_ID = Behaviour("2.1.280", "2.1.281")
KEEPS_INTERRUPTED_REPLY = Behaviour("2.1.280", "2.1.281")
READS_GLUED_RECORD_WHEN_SKIMMING = Behaviour("2.1.281", "2.1.282")
PASSES_STALE_POINTER = Behaviour("2.1.285", "2.1.286")
KEEPS_COPIES_APART = Behaviour("2.1.346", "2.1.347")

# The behaviours above, all of which change which rows are loaded.
LOADING = (
    DROPS_PROGRESS,
    STEPS_OVER_PROGRESS,
    PARSES_LARGE_FILES_WHOLE,
    BRIDGES_MISSING_PARENT,
    STARTS_AT_LAST_LINE,
    READS_FIRST_GLUED_RECORD,
    IGNORES_ONLY_LEAF,
    FAILS_AT_NULL_LINE,
    SKIMS_LARGE_FILES_AGAIN,
    FOLLOWS_POINTER,
    SKIPS_NULS_WHEN_SKIMMING,
    SKIMS_ONLY_WHOLE_CHAINS,
    READS_KEPT_LIST,
    MENDS_LINK_BEHIND_KEPT_ROWS,
    SKIPS_NULL_LINE,
    SURVIVES_REPEATED_ROWS,
    COMPLETES_SKIMMED_REPLIES,
    SKIPS_ROW_WITHOUT_MESSAGE,
    FINDS_RESULT_BY_CALL_ID,
    KEEPS_INTERRUPTED_REPLY,
    READS_GLUED_RECORD_WHEN_SKIMMING,
    PASSES_STALE_POINTER,
    KEEPS_COPIES_APART,
)

# The behaviours below change what the client does with content that the API refuses.
DROPS_REPEATED_CALL = Behaviour("2.1.87", "2.1.88")
SENDS_EMPTY_REPLY_TEXT = Behaviour("2.1.110", "2.1.111")  # until DROPS_EMPTY_REPLY_TEXT
MENDS_LONE_SURROGATE = Behaviour("2.1.131", "2.1.132")
RETRIES_WITHOUT_BAD_MEDIA = Behaviour("2.1.141", "2.1.142")
DROPS_BLANK_USER_BLOCK = Behaviour("2.1.150", "2.1.152")
DROPS_FOREIGN_THINKING = Behaviour("2.1.150", "2.1.152")
RETRIES_WITHOUT_BADLY_SIGNED_THINKING = Behaviour("2.1.168", "2.1.169")
REMEMBERS_REFUSED_MEDIA = Behaviour("2.1.170", "2.1.172")
RETRIES_WITHOUT_UNSIGNED_THINKING = Behaviour("2.1.181", "2.1.182")
DROPS_PROMPT_WITHOUT_BLOCKS = Behaviour("2.1.257", "2.1.258")
REMEMBERS_REFUSED_THINKING = Behaviour("2.1.258", "2.1.259")
ORDERS_SERVER_CALL_FIRST = Behaviour("2.1.260", "2.1.261")
DROPS_PLAIN_RESULT_IN_REPLY = Behaviour("2.1.273", "2.1.274")
DROPS_EMPTY_REPLY_TEXT = Behaviour("2.1.276", "2.1.277")
SHORTENS_TOOL_NAME = Behaviour("2.1.280", "2.1.281")
MOVES_ATTACHMENT_OUT_OF_REPLY = Behaviour("2.1.280", "2.1.281")
WRAPS_TOOL_INPUT = Behaviour("2.1.332", "2.1.337")

T = TypeVar("T")


class Release:
    """One release of Claude Code, which records the behaviours that it was asked about.

    A result that was computed for this release then also holds for each later release that gives the same answers.
    """

    def __init__(self, version: str) -> None:
        self._number = release_number(version)
        self._lacked: tuple[int, ...] | None = None  # the next release that would answer a question differently

    def has(self, behaviour: Behaviour) -> bool:
        """Whether the release has the behaviour.

        Ask only if the answer matters for the file, because each answer of "no" means that fewer releases can share the
        result.
        """
        first = release_number(behaviour.first)
        if self._number >= first:
            return True
        if self._lacked is None or first < self._lacked:
            self._lacked = first
        return False

    def either(self, behaviour: Behaviour, before: Callable[[], T], since: Callable[[], T]) -> T:
        """Return `since()` if the release has the behaviour, and otherwise `before()`.

        The question is recorded only if the two functions give different results.
        """
        if self._number >= release_number(behaviour.first):
            return since()
        if (result := before()) != since():
            self.has(behaviour)
        return result

    def count_alike(self, oldest_first: Sequence[Client]) -> int:
        """How many of these clients, which begin with this release, would have given the same answers as it gave."""
        if self._lacked is None:
            return len(oldest_first)
        return bisect_left(oldest_first, self._lacked, key=lambda client: release_number(client.first))
