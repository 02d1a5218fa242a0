"""The journal's records, a state's place in it, and the errors that stop a service."""
