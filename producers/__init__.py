"""Sources of events: files, data frames and the simulated shop."""
