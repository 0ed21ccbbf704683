"""Judging answers against labels, for an evaluation and an audit alike."""
