"""Other recommenders, answering the evaluator's questions."""
