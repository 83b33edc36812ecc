"""The admin console and its REST API."""
