"""Learning from decisions where a field's value stands in the page text. No model, and no I/O."""
