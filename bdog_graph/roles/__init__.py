"""The paper's debate and nothing else. Start with graph.py."""
