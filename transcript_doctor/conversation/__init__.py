"""What a session says, in terms that know no agent: its turns, their messages, and who wrote each block."""
