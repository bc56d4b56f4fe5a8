"""A module for each verb: what it does, apart from its arguments and its output."""
