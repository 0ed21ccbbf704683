"""What a LangGraph server loads: the graph, who may do what, and where debates are kept."""
