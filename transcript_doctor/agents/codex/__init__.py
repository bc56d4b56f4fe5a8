"""Codex: `~/.codex/sessions/<year>/<month>/<day>/rollout-<time>-<thread id>[_<segment id>].jsonl`."""
