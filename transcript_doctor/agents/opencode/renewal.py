"""Old messages made fit for an import: new ids, times that rise, and every field that OpenCode demands.

The import skips a row whose id is taken, in silence, and stops at the first row of a wrong shape.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator

from ...adapter.rescue import Draft, as_line
from ...values import Record, array, dig, mapping, string
from .assembly import created
from .conform import mended
from .content import arguments_of, fold_notes, output_of, parts_of
from .editor import set_tail
from .ids import Ids
from .reader import has_signature
from .requests import model_of
from .session import OpenCodeSession
from .shapes import CONTENT, MESSAGES, PARTS


class Renewal:
    def __init__(self, draft: Draft[OpenCodeSession], project: str, now: int) -> None:
        session = draft.session
        self.generation, self.tally, self.project, self.now = session.generation, draft.tally, project, now
        self.ids = Ids(draft.id, now)
        self.provider, self.model = model_of(session, session.entries)
        self._new_ids: dict[str, str] = {}
        self._calls: set[str] = set()
        self._prompt = ""  # the new id of the last one
        self._time = 0

    def renewed(self, messages: Iterable[Record]) -> Iterator[Record]:
        """The messages as the document of their generation holds them."""
        for message in messages:
            message.pop("damage", None)
            id = self._new_ids[string(message.get("id"))] = self.ids.new("msg")
            self._set_time(message)
            parts = list(self._kept_parts(message))
            if self.generation == 1:
                yield self._of_generation_1(message | {"id": id, "parts": parts})
            else:
                yield self._of_generation_2(message | {"id": id} | ({"content": parts} if parts else {}))

    def _set_time(self, message: Record) -> None:
        """A message with no date, or with one in the future, is dated just after the message before it."""
        written = int(created(message))
        is_plausible = 0 < written <= self.now
        self._time = max(self._time, written) if is_plausible else min(self._time + 1, self.now) if self._time else 1
        times = mapping(message.get("time")) if self._time == written else {}
        # Version 2 leaves a reply out of an import unless the reply has ended.
        is_reply = "assistant" in (message.get("role"), message.get("type"))
        message["time"] = {**({"completed": self._time} if is_reply else {}), **times, "created": self._time}

    def _kept_parts(self, message: Record) -> Iterator[Record]:
        parts = parts_of(message)
        is_signed = any(map(has_signature, parts))  # Then the places of its parts must not change.
        for part in parts:
            type_ = string(part.get("type"))
            if type_ not in (PARTS if self.generation == 1 else CONTENT):
                self.tally.add("parts that OpenCode does not send", len(as_line(part)))
            elif type_ != "text" or is_signed or string(part.get("text")).strip():
                if type_ == "tool":
                    self._renew_call(part)
                yield part

    def _renew_call(self, part: Record) -> None:
        key = "callID" if self.generation == 1 else "id"
        if string(part.get(key)) in self._calls or not string(part.get(key)):
            part[key] = self.ids.new("call")
        self._calls.add(part[key])
        state = part["state"] = mapping(part.get("state"))
        if state.get("status") != "streaming":
            state["input"] = arguments_of(state)
        if self.generation == 1 and state.get("status") == "completed":
            state["output"] = output_of(state)
            fold_notes(state, "output", "attachments")
        elif state.get("status") == "completed" and not array(state.get("content")):
            state["content"] = [{"type": "text", "text": ""}]

    def _of_generation_1(self, message: Record) -> Record:
        id, model = message["id"], {"providerID": self.provider or None, "modelID": self.model or None}
        if message.get("role") == "assistant":
            defaults = model | {"agent": message.get("mode"), "path": {"cwd": self.project, "root": self.project}}
            message["parentID"] = self._new_ids.get(string(message.get("parentID"))) or self._prompt or id
            if message.get("error"):  # The only error of a reply that is sent says that the user stopped it.
                message["error"] = {"name": "MessageAbortedError", "data": {"message": "The operation was aborted."}}
        else:
            defaults, self._prompt = {"model": model}, id
            message.pop("summary", None)
            self._renew_tail(message, next(filter(None, (part.get("tail_start_id") for part in message["parts"])), ""))
        info = mended(defaults | message | {"sessionID": self.ids.session}, MESSAGES[1])
        parts = info.pop("parts")
        for part in parts:
            for file in array(dig(part, "state", "attachments")):
                if isinstance(file, dict):
                    file |= self._ids_of_part(id)
            part |= self._ids_of_part(id)
        return {"info": info, "parts": parts}

    def _ids_of_part(self, message: str) -> Record:
        return {"id": self.ids.new("prt"), "sessionID": self.ids.session, "messageID": message}

    def _of_generation_2(self, message: Record) -> Record:
        type_ = message.get("type")
        if type_ == "user":
            fold_notes(message, "text", "files")
        elif type_ == "assistant":
            message.setdefault("model", {"providerID": self.provider or None, "id": self.model or None})
        elif type_ == "shell" and message.get("status") == "running":  # The import would leave it out.
            message["status"] = "killed"
        elif type_ == "compaction":
            message.setdefault("summary", "")
            self._renew_tail(message, dig(message, "metadata", "keepID"))
        return mapping(mended(message, MESSAGES[2]))

    def _renew_tail(self, request: Record, old_id: object) -> None:
        if old_id:
            set_tail(request, self._new_ids.get(string(old_id), ""))
