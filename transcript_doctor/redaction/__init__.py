"""A session with its structure and without its content. Only what an agent's `redact.toml` lists is kept."""
