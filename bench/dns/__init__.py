"""lookfirst beside Unbound, dnsdist and dnsmasq: `python -m bench.dns`."""
