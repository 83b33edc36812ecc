"""DNS over HTTP (RFC 8484)."""
