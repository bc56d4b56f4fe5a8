"""Repairs worked out in memory, and their proof. Nothing here writes."""
