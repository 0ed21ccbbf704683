"""Tools that look at the original picture. They use no model, and know nothing of LangGraph."""
