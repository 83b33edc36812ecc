"""Which rules a name matches, and which of them wins."""
