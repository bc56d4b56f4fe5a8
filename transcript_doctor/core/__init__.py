"""The data that every layer shares, and what an agent must implement. Nothing here names an agent."""
