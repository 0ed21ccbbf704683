"""Other ways to answer: `adaptive`, a very small model, a user's function, and the baselines."""
