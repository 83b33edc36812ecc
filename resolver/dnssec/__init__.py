"""The DNSSEC validator. It owns no socket and no clock."""
