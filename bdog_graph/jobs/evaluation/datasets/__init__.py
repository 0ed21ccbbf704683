"""Questions with known answers, from the files and layouts that benchmarks come in."""
