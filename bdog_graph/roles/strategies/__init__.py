"""How a graph, a turn or a ruling is drawn out of a model. It depends on the model's profile."""
