"""What every model shares: the settings, ids, the catalogue and who did what."""
