"""Verdicts on names, links, text and skills; guarded HTTP; fetch and search."""
