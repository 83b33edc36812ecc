"""The MCP server card (SEP-2127), and the AI catalog that points to it."""

from typing import Any
from urllib.parse import urlsplit

from mcp.server import MCPServer
from mcp_types.version import SUPPORTED_PROTOCOL_VERSIONS

CARD_TYPE = "application/mcp-server-card+json"
CATALOG_TYPE = "application/ai-catalog+json"
CARD_PATH = "/mcp/server-card"
WELL_KNOWN_CARD_PATH = "/.well-known/mcp/server-card.json"
CATALOG_PATH = "/.well-known/ai-catalog.json"
PATHS = (CARD_PATH, WELL_KNOWN_CARD_PATH, CATALOG_PATH)
HEADERS = {"Access-Control-Allow-Origin": "*", "Cache-Control": "public, max-age=3600"}


def server_card(server: MCPServer[None], base_url: str, *, needs_key: bool) -> dict[str, Any]:
    """The format leaves tools out, because they differ from caller to caller."""
    authorization = {
        "name": "Authorization",
        "description": "Bearer, a space and an API key. The web tools always need one.",
        "isRequired": needs_key,
        "isSecret": True,
    }
    namespace = ".".join(reversed(_publisher(base_url).split(".")))
    return {
        "$schema": "https://static.modelcontextprotocol.io/schemas/v2/server-card.schema.json",
        "name": f"{namespace}/{server.name}",
        "title": server.title,
        "version": server.version,
        "description": server.description,
        "websiteUrl": f"{base_url}/",
        "remotes": [
            {
                "type": "streamable-http",
                "url": f"{base_url}/mcp",
                "headers": [authorization],
                "supportedProtocolVersions": list(SUPPORTED_PROTOCOL_VERSIONS),
            }
        ],
    }


def catalog(server: MCPServer[None], base_url: str) -> dict[str, Any]:
    entry = {
        "identifier": f"urn:air:{_publisher(base_url)}:{server.name}",
        "displayName": server.title,
        "type": CARD_TYPE,
        "url": base_url + CARD_PATH,
    }
    return {"specVersion": "1.0", "entries": [entry]}


def _publisher(base_url: str) -> str:
    return (urlsplit(base_url).hostname or "").rstrip(".").replace(":", "-").replace("_", "-")
