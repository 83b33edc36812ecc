"""Trains the scorer that finds a page's main content."""
