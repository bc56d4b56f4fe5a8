from transcript_doctor.adapter.agent import Agent
from transcript_doctor.adapter.reading import Reading
from transcript_doctor.core.blocks import content_blocks
from transcript_doctor.core.entry import PROMPT, REPLY, Entry
from transcript_doctor.core.session import Session
from transcript_doctor.values import string

from .detect import ToyDetector


class Toy(ToyDetector, Agent[Session]):
    id_key = "key"
    parent_key = "after"

    def read(self, origin):
        reading = Reading(self, origin)
        for line, start, raw, record, flags in reading.rows():
            if self.is_row(record):
                kind, parent = REPLY if record.get("who") == "bot" else PROMPT, string(record.get("after")) or None
                reading.entries.append(Entry(line, start, len(raw), record["key"], parent, kind, flags=flags))
        return Session(**reading.finish())

    def blocks(self, record):
        return content_blocks(record.get("say"), "assistant" if record.get("who") == "bot" else "user", ("say",))


AGENT = Toy()
