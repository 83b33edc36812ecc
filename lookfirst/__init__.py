"""Command line, settings file, wiring and supervisor."""
