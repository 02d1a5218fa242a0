"""What a model is, and what it gets when it is asked for a list."""
