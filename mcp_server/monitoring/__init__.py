"""Health, metrics and the probing of nodes."""
