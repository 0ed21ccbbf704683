"""The debate as a LangGraph: its state, a node for each role, and the wiring."""
