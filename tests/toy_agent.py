"""The whole of an agent that the program has never heard of. docs/architecture.md shows this file."""

from transcript_doctor.core.agent import Agent, Match
from transcript_doctor.core.blocks import content_blocks
from transcript_doctor.core.entry import PROMPT, REPLY, Entry
from transcript_doctor.core.reading import Reading
from transcript_doctor.core.session import Session
from transcript_doctor.values import string


class Toy(Agent[Session]):
    """Rows such as {"toy": 1, "key": "b", "after": "a", "who": "bot", "say": "Hello"}."""

    format = "toy"
    name = "Toy"
    id_key = "key"
    parent_key = "after"

    def match(self, record):
        return Match.SURE if record.get("toy") == 1 and string(record.get("key")) else Match.NONE

    def read(self, origin):
        reading = Reading(self, origin)
        for line, start, raw, record, flags in reading.rows():
            if self.is_row(record):
                kind, parent = REPLY if record.get("who") == "bot" else PROMPT, string(record.get("after")) or None
                reading.entries.append(Entry(line, start, len(raw), record["key"], parent, kind, flags=flags))
        return Session(**reading.finish())

    def blocks(self, record):
        return content_blocks(record.get("say"), "assistant" if record.get("who") == "bot" else "user", ("say",))
