"""One folder for each agent, with all that is known of it."""
