"""Finding sessions: where they lie, which agent wrote them, opening them, and the one that a user means."""
