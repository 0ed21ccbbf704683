"""Checked evidence: the nodes that use tools, and the code that checks facts against them."""
