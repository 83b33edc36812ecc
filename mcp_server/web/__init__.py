"""The HTTP application: its routes, its page and the server that runs it."""
