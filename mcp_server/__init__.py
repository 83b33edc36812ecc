"""The front: MCP tools, HTTP API, pages, admin console, keys and usage."""
