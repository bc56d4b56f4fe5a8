"""Gemini CLI: `~/.gemini/tmp/<project>/chats/session-<time>-<first 8 of the id>.jsonl`."""
