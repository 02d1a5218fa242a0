"""The server's side of the service: its interface, its queues and its gauges."""
