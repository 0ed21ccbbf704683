"""The simpler methods that the debate is measured against. Each is a small graph of its own."""
