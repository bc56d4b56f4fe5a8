"""Tell from a file's content which agent wrote it, and how sure that is."""

from __future__ import annotations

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
from ..values import Record

_MORE_RECORDS = 3  # looked at past the first sure one, for a rival's
_MOST_RECORDS = 200
_UNTYPED_RECORDS = 3  # this many that nobody knows, with no `type`, make a file a data set
_LAST_BYTES = 16 << 10


class Identity(NamedTuple):
    agent: Agent[Any]
    doubt: str = ""  # why the file is never edited, if it is not
    is_zeroed: bool = False


def sample_of(path: str, source: Source) -> Sample:
    return Sample(path, source, lambda record: any(agent.is_row(record) for agent in registry.detectors()))


def identify(sample: Sample) -> Identity | None:
    records = _telling_records(sample)
    matches = {agent: agent.recognise(sample, records) for agent in _sure_of_all(records) or registry.detectors()}
    if (best := max(matches.values())) == Match.NONE:
        return None
    rivals = [agent for agent, match in matches.items() if match == best]
    forked = {agent.fork_of for agent in rivals}
    rivals = [agent for agent in rivals if agent.format not in forked]
    if not records and sample.is_zeroed():  # Removing the NULs would leave an empty file that passes for healthy.
        return Identity(registry.agent_for(rivals[0].format), "it is zeroed, so repair never edits it", is_zeroed=True)
    if len(rivals) > 1:
        likeliest = max(rivals, key=lambda agent: sum(map(agent.match, records)))
        names = " and ".join(agent.name for agent in rivals)
        return Identity(
            registry.agent_for(likeliest.format), f"it could be a file of {names} alike, so repair never edits it"
        )
    doubt = f"it only resembles a file of {rivals[0].name}, so repair never edits it"
    return Identity(registry.agent_for(rivals[0].format), doubt if best == Match.WEAK else "")


def _sure_of_all(records: list[Record]) -> list[Detector]:
    """Only these need a closer look at the file, if there are any."""
    agents = registry.detectors() if records else []
    for record in records:
        agents = [agent for agent in agents if agent.match(record) == Match.SURE]
    return agents


def _telling_records(sample: Sample) -> list[Record]:
    """The first records, to a little past one that an agent is sure of, and the last one."""
    records: list[Record] = []
    head, untyped = sample.head(), 0
    for record in islice(head, _MOST_RECORDS):
        records.append(record)
        if any(agent.match(record) == Match.SURE for agent in registry.detectors()):
            return [*records, *islice(head, _MORE_RECORDS), *islice(sample.tail(reach=_LAST_BYTES), 1)]
        untyped += "type" not in record
        if untyped == _UNTYPED_RECORDS:
            break
    return records


def foreign_share(session: Session) -> tuple[bool, bool]:
    """Whether most of its lines, and whether most of its bytes, are neither records nor what a crash leaves of them."""
    source = session.source
    gaps = (gap for bad in session.bad_lines if bad.kind in (salvage.TORN, salvage.NON_OBJECT) for gap in bad.gaps())
    foreign = [line for gap in gaps for line in foreign_lines(source.read(*gap))]
    # A stray byte between two line ends of binary junk is no line of text.
    text_lines = sum(len(line) > 3 and is_text(line) for line in foreign)
    return text_lines > max(1, len(session.entries)), 2 * sum(map(len, foreign)) > source.size
