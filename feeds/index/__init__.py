"""The compiled, memory-mapped index of every list."""
