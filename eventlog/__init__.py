"""Event and list formats, and the logs that carry them."""
