"""antrail, a streaming recommender."""
