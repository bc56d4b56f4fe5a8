"""OpenCode: its old tree of JSON files, the tables of versions 1 and 2, and the documents that it imports."""
