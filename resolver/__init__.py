"""DNS: wire format, policy, cache, upstreams, recursion, DNSSEC and listeners."""
