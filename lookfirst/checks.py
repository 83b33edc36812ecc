"""The checks that need more than one key, or a parser that `why` and `--help` should not wait for."""

from feeds.errors import ConfigError
from feeds.names import normalise
from lookfirst.ports import endpoints
from lookfirst.settings import Settings
from resolver.lookup import build
from resolver.policy.local import LocalRecord
from resolver.policy.local_sources import local_records
from resolver.settings import check_each
from resolver.upstreams.address import parse_upstream


def check_settings(settings: Settings) -> list[LocalRecord]:
    """Raise ConfigError for anything that workers could not put in force. Returns the local records."""
    endpoints(settings.listen)
    check_each("listen.hostname", filter(None, [settings.listen.hostname]), normalise)
    check_each("mcp.resolvers", settings.mcp.resolvers, parse_upstream)
    check_each("upstream.bootstrap", settings.upstream.bootstrap, parse_upstream)
    build.check_settings(settings.upstream, settings.dnssec, settings.forward)
    if settings.upstream.ca_file and not settings.upstream.ca_file.is_file():
        raise ConfigError(f"upstream.ca_file: there is no file {settings.upstream.ca_file}")
    return local_records(settings.local, settings.listen)
