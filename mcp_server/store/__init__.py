"""The database: keys, rules, sessions and usage."""
