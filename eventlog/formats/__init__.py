"""What an event, a batch and a list are."""
