"""Lists: catalogue, download, formats and the compiled index."""
