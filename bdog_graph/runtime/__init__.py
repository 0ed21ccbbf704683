"""What any method runs on: taking a question in, running a node, and giving the Result."""
