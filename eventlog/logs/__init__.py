"""The durable log: its interface, the embedded one and Kafka."""
