"""HTML to Markdown. Only worker processes import this."""
