"""Resume a copy of a session in a real client, and compare its request with the history and with our model."""
