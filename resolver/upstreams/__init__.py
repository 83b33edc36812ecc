"""The sockets that we ask other servers through."""
