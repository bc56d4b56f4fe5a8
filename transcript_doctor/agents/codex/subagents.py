"""A subagent of Codex has a rollout of its own, whose header names the thread that started it."""

from __future__ import annotations

from ...adapter.authorship import KeepsSubagentFiles
from ...values import dig, string
from .places import links_of, name_of, rollouts_near
from .session import CodexSession


class CodexSubagents(KeepsSubagentFiles[CodexSession]):
    def subagent_files(self, session: CodexSession) -> list[str]:
        """Those that its subagents started are among them."""
        children: dict[str, list[tuple[str, str]]] = {}
        for path in rollouts_near(session.path):
            parent = string(dig(links_of(path), "source", "subagent", "thread_spawn", "parent_thread_id"))
            if parent and (name := name_of(path)):
                children.setdefault(parent, []).append((name.thread, path))
        paths, parents = [], [session.id]
        while parents:
            for thread, path in children.pop(parents.pop(), ()):
                paths.append(path)
                parents.append(thread)
        return paths
