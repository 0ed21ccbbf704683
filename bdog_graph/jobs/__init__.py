"""Work on many questions: a batch, an evaluation and an audit, on one runner and one scorer."""
