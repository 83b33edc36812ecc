"""Who may ask, and what each client is told about a name."""
