"""Debian's searx, whose only engine is a mock on loopback."""

import asyncio
import json
import os
import subprocess
from urllib.parse import parse_qsl, urlsplit

import pytest
import yaml

from engine.lookup import OWNER
from engine.web.search import web_search
from feeds.errors import UserError
from tests import needs
from tests.engine_fakes import Response
from tests.hierarchy.programs import free_port

DATA = "/usr/share/python3-searx"


def searx_settings(port, engine_url):
    links = ("git_url", "git_branch", "issue_url", "docs_url", "public_instances", "wiki_url", "twitter_url")
    return {
        "general": {"debug": False, "instance_name": "test", "contact_url": False},
        "brand": dict.fromkeys(links, ""),
        "search": {
            "safe_search": 0,
            "autocomplete": "",
            "default_lang": "",
            "ban_time_on_fail": 0,
            "max_ban_time_on_fail": 0,
        },
        "server": {
            "port": port,
            "bind_address": "127.0.0.1",
            "secret_key": "test",
            "base_url": False,
            "image_proxy": False,
        },
        "ui": {
            "static_path": f"{DATA}/static",
            "templates_path": f"{DATA}/templates",
            "default_theme": "oscar",
        },
        "outgoing": {
            "request_timeout": 10.0,
            "useragent_suffix": "",
            "pool_connections": 2,
            "pool_maxsize": 2,
        },
        "enabled_plugins": [],
        "locales": {"en": "English"},
        "doi_resolvers": {"doi.example": "https://doi.example/"},
        "default_doi_resolver": "doi.example",
        "engines": [
            {
                "name": "alpha",
                "engine": "json_engine",
                "shortcut": "al",
                "enable_http": True,
                "paging": True,
                "search_url": engine_url + "?q={query}&page={pageno}",
                "results_query": "rows",
                "url_query": "url",
                "title_query": "title",
                "content_query": "text",
            }
        ],
    }


@pytest.fixture
async def searx_url(site, tmp_path):
    program, port = needs.program("searx-run"), free_port()
    settings, log = tmp_path / "searx.yml", tmp_path / "searx.log"
    settings.write_text(yaml.safe_dump(searx_settings(port, site.url("/engine"))))
    environment = os.environ | {"SEARX_SETTINGS_PATH": str(settings)}
    with (
        log.open("w") as output,
        subprocess.Popen([program], env=environment, stdout=output, stderr=output) as searx,
    ):
        try:
            while "Running on" not in log.read_text():
                assert searx.poll() is None, log.read_text()
                await asyncio.sleep(0.05)
            yield f"http://127.0.0.1:{port}"
        finally:
            searx.terminate()


async def test_searching_through_searx(new_engine, site, searx_url):
    queries = []

    def alpha(request):
        asked = dict(parse_qsl(urlsplit(request.target).query))
        queries.append(asked["q"])
        links = [f"https://{host}.example/{asked['page']}" for host in ("tea", "bad", "cups")]
        return Response(
            body=json.dumps({"rows": [{"url": url, "title": "Tea", "text": url} for url in links]})
        )

    site.routes["/engine"] = alpha
    engine = await new_engine(searxng_url=searx_url)
    found = await web_search(engine, OWNER, "ruby :id ?al !!g symbol", max_results=3, language="EN")
    assert [result["url"] for result in found["results"]] == [
        "https://tea.example/1",
        "https://cups.example/1",
        "https://tea.example/2",
    ]
    assert found["withheld"] == 1
    assert queries == ['ruby ":id" "?al" "!!g" symbol'] * 2

    site.routes["/engine"] = Response(body='{"rows": []}')
    assert (await web_search(engine, OWNER, "tea"))["results"] == []

    site.routes["/engine"] = Response(500)
    with pytest.raises(UserError, match="alpha"):
        await web_search(engine, OWNER, "tea")
