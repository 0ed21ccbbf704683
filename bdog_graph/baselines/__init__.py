"""The ways to answer a question, and the graph that holds them."""
