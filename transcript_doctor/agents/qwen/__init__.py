"""Qwen Code: `~/.qwen/projects/<project>/chats/<session id>.jsonl`."""
