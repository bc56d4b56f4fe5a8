"""What an agent's folder supplies. Nothing here names an agent."""
