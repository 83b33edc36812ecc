"""Links and hidden content in messages."""
