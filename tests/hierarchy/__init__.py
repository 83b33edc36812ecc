"""Signed DNS hierarchies on loopback, made with ldns and served by NSD and Unbound."""
