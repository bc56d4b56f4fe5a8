"""Rules, the engine that runs them, and the checks that know no agent."""
