"""How accurate a sheet is, from a sample that a person has checked or from labels."""
