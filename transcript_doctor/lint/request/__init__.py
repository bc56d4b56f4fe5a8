"""Whether the API will take the request that a resume sends, and why it refused the last ones."""
