"""What an answer's text means, and whether two answers are the same."""
