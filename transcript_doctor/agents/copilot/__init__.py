"""GitHub Copilot CLI: `~/.copilot/session-state/<session id>/events.jsonl`."""
