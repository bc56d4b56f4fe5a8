"""Tell from a file's content which agent wrote it, and how sure that is."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import islice
from typing import Any, NamedTuple

from .. import registry
from ..adapter.agent import Agent
from ..adapter.detector import Detector, Match
from ..core.session import Session
from ..storage import salvage
from ..storage.remains import foreign_lines, is_text
from ..storage.sample import Sample
from ..storage.source import Source
from ..values import UUID_PATTERN, Record

_MORE_RECORDS = 3  # After the first sure match, this many are read in case another agent wrote them.
_MOST_RECORDS = 200  # With no sure match among this many, the search stops.
_UNTYPED_RECORDS = 3  # This many records with no `type` before any sure match show that the file is a data set.
_LAST_BYTES = 16 << 10  # The last record is looked for in this much of the file's end.


class Identity(NamedTuple):
    agent: Agent[Any]
    doubt: str = ""  # the reason that repair must not edit the file; empty if repair may
    is_wiped: bool = False  # as in `Origin`


def sample_of(path: str, source: Source) -> Sample:
    return Sample(path, source, lambda record: any(agent.is_row(record) for agent in registry.detectors()))


def identify(sample: Sample) -> Identity | None:
    """The agent whose detector matches the file best; None if no detector matches it."""
    records = _records_to_match(sample)
    matches = {agent: agent.recognise(sample, records) for agent in _detectors_sure_of(records) or registry.detectors()}
    if (best := max(matches.values())) == Match.NONE:
        return None
    rivals = [agent for agent, match in matches.items() if match == best]
    # A fork's files also match the format that it was forked from, and then the fork wins.
    forked = {agent.fork_of for agent in rivals}
    rivals = [agent for agent in rivals if agent.format not in forked]
    if not records and (sample.is_wiped() or _was_emptied(sample, rivals[0].format)):
        # Removing the NULs and fragments would leave an empty file that passes for healthy.
        return Identity(registry.agent_for(rivals[0].format), "it holds no record, so repair never edits it", True)
    if len(rivals) > 1:
        likeliest = max(rivals, key=lambda agent: sum(map(agent.match, records)))
        names = " and ".join(agent.name for agent in rivals)
        return Identity(
            registry.agent_for(likeliest.format), f"it matches the formats of {names} alike, so repair never edits it"
        )
    doubt = f"it only resembles a file of {rivals[0].name}, so repair never edits it"
    return Identity(registry.agent_for(rivals[0].format), doubt if best == Match.WEAK else "")


def _was_emptied(sample: Sample, format: str) -> bool:
    """Clients leave empty files of sessions that never began. Only text that survives elsewhere shows a loss."""
    if sample.source.size or not (ids := UUID_PATTERN.findall(sample.path)):
        return False
    traces = registry.traces_for(format)
    return bool(traces and traces.remnants(sample.path, ids[-1]))


def _detectors_sure_of(records: list[Record]) -> list[Detector]:
    """The detectors that are sure of every record. If there are any, no other detector has to look at the file."""
    agents = registry.detectors() if records else []
    for record in records:
        agents = [agent for agent in agents if agent.match(record) == Match.SURE]
    return agents


def _records_to_match(sample: Sample) -> list[Record]:
    """The first records of the file. Once a detector is sure of one, only a few more and the last one are added."""
    head = sample.head()
    records, is_sure = until_sure_match(head)
    if is_sure:
        return [*records, *islice(head, _MORE_RECORDS), *islice(sample.tail(reach=_LAST_BYTES), 1)]
    return records


def until_sure_match(head: Iterator[Record]) -> tuple[list[Record], bool]:
    """Take records until a detector is sure of one, or until it is unlikely that one will be. Also say which it was."""
    records: list[Record] = []
    untyped = 0
    for record in islice(head, _MOST_RECORDS):
        records.append(record)
        if any(agent.match(record) == Match.SURE for agent in registry.detectors()):
            return records, True
        untyped += "type" not in record
        if untyped == _UNTYPED_RECORDS:
            break
    return records, False


def foreign_share(session: Session) -> tuple[bool, bool]:
    """Whether most of the file's lines are foreign, and whether most of its bytes are.

    Foreign content, such as the text of a log, is neither a record nor what a crash leaves of one.
    """
    source = session.source
    gaps = (gap for bad in session.bad_lines if bad.kind in (salvage.TORN, salvage.NON_OBJECT) for gap in bad.gaps())
    foreign = [line for gap in gaps for line in foreign_lines(source.read(*gap))]
    # Binary data has very short runs between newline bytes that happen to be valid text. They do not count.
    text_lines = sum(len(line) > 3 and is_text(line) for line in foreign)
    return text_lines > max(1, len(session.entries)), 2 * sum(map(len, foreign)) > source.size
