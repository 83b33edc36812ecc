"""Who is calling over HTTP, and what they may do."""
