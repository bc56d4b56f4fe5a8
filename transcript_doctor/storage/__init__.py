"""Bytes: reading files and archives, salvaging and splicing records, and the atomic write."""
