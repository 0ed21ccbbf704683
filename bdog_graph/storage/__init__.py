"""Starting, resuming and listing debates that are kept on disk."""
