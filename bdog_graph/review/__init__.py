"""Waiting for a person: when a debate waits, what they are shown, and what they decide."""
