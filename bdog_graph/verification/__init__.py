"""Checking facts by code, the tools that those checks rest on, and the second reading."""
