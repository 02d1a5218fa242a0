"""The blend's signals. To add one, add a module here: `declaration` says what it holds."""
