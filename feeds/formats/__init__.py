"""List formats, recognised line by line."""
