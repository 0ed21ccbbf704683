"""The debated graph and everything done to it. No model, no I/O, no LangGraph."""
