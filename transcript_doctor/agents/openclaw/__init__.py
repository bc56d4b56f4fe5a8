"""OpenClaw: pi's format with a few more kinds of row, in files through 2026.7 and in a database since."""
