"""pi: `~/.pi/agent/sessions/--<project>--/<time>_<session id>.jsonl`."""
