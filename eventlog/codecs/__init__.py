"""From JSON, dicts and packed records to batches."""
