"""Measuring methods against each other on questions with known answers."""
