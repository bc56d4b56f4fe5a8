"""The graph of a session, the history that its user intended, and what each client loses of it."""
