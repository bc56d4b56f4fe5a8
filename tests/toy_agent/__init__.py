"""The whole of an agent that the program has never heard of. docs/architecture.md shows these files."""
