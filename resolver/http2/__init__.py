"""HTTP/2 framing without sockets, as much as DoH needs, for the listener and the upstream."""
