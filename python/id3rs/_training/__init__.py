"""Calls that learn from labelled rows."""
