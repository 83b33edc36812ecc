"""Trains the name model: `python -m training.names`."""
