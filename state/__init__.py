"""The models, as a pure function of the events applied and the settings."""
