"""Forms with their rules and tables, long documents, and precedents."""
