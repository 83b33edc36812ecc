"""Reads and writes DNS packets. The only parser on the query path."""
