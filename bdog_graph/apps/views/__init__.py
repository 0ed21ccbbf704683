"""Showing a Result to a person."""
