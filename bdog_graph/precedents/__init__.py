"""Learning from decisions where a field's value stands in the print. No model, and no I/O."""
