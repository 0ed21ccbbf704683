"""`adaptive`: answer first, measure the doubt, and debate only what is doubtful."""
