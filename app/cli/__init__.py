"""The `antrail` command. Commands import their heavy modules when they run."""
