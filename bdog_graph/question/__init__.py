"""What is asked, the pictures it is asked of, and reading an answer out of a reply."""
