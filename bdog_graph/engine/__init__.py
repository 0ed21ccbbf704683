"""What every method runs on: the intake, a node's context and the ending."""
