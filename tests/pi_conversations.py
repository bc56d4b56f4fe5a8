"""Random pi conversations whose true history is known."""

from datetime import timedelta

from conversations import Chat
from pi_rows import HEADER


class PiChat(Chat):
    """Writes rows as pi does, and keeps `live` and `dead` as a `Chat` does."""

    def __init__(self, random):
        super().__init__(random, version=None)
        self.rows.append(HEADER | {"id": self.session})
        self.branch_points = []  # each with what a resume from there would send

    def add(self, type, **fields):
        self.clock += timedelta(seconds=10)
        link = {"id": self.new_id()[:8], "parentId": self.tip, "timestamp": f"{self.clock:%Y-%m-%dT%H:%M:%S}.000Z"}
        self.rows.append({"type": type, **link, **fields})
        self.tip = link["id"]
        return self.tip

    def message(self, role, letter, *blocks, **fields):
        content = [{"type": "text", "text": self.marker(letter)}, *blocks]
        sent_at = int(self.clock.timestamp() * 1000)
        return self.add("message", message={"role": role, "content": content, "timestamp": sent_at, **fields})

    def answer(self, letter, *calls):
        self.tokens += 100
        usage = {"input": self.tokens, "output": 10}
        self.message("assistant", letter, *calls, stopReason="toolUse" if calls else "stop", usage=usage)

    def turn(self):
        if self.tip:
            self.branch_points.append((self.tip, [*self.live], self.tokens))
        prompt = self.message("user", "U")
        for _ in range(self.random.choice([0, 0, 1, 2])):
            ids = [f"call_{self.new_id()[:8]}" for _ in range(self.random.choice([1, 1, 2, 3]))]
            self.answer("P", *({"type": "toolCall", "id": id, "name": "bash", "arguments": {}} for id in ids))
            for id in ids:
                self.message("toolResult", "R", toolCallId=id, toolName="bash", isError=False)
        self.answer("A")
        return prompt

    def change_model(self):
        self.add("model_change", provider="anthropic", modelId="claude-sonnet-4-6")
        self.turn()

    def branch(self):
        if self.branch_points:
            at, left = self.random.randrange(len(self.branch_points)), self.tip
            self.dead.update(self.live)
            self.tip, self.live, self.tokens = self.branch_points[at]
            self.dead.difference_update(self.live)
            del self.branch_points[at:]
            if self.random.random() < 0.5:
                self.add("branch_summary", fromId=left, summary=self.marker("S"))
        self.turn()

    def compact(self):
        """It keeps one turn beside its summary."""
        length = len(self.live)
        first_kept = self.turn()
        self.dead.update(self.live[:length])
        kept, self.live = self.live[length:], []
        self.add("compaction", summary=self.marker("S"), firstKeptEntryId=first_kept, tokensBefore=self.tokens)
        self.live += kept
        self.tokens = 500
        self.turn()


def healthy(random):
    chat = PiChat(random)
    chat.turn()
    for _ in range(random.randint(1, 7)):
        random.choice([chat.turn] * 5 + [chat.branch] * 2 + [chat.compact, chat.change_model])()
    return chat
