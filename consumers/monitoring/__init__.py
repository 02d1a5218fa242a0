"""What the service reports of itself. Nothing here changes the state."""
