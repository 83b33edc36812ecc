"""Guarded fetch and search for agents."""
