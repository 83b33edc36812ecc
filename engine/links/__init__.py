"""Where a link leads, and whether to open it."""
