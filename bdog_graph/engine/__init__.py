"""What every method runs on: the state, the intake, a node's context and the ending."""
