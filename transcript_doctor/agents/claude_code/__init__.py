"""Claude Code: `~/.claude/projects/<project>/<session id>.jsonl`."""
