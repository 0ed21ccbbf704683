"""The tool `measure`: a model's short program, run over the pictures in a sandbox."""
