"""The types that every package shares: questions, answers, settings and the Result."""
