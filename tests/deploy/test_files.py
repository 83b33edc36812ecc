"""Each file in deploy/, checked by its own tool."""

import json
import os
import re
import subprocess
import sys
import tomllib

import httpx
import pytest
import yaml

from lookfirst.checks import check_settings
from lookfirst.settings import load_settings
from tests import needs
from tests.node import Node

DEPLOY = needs.ROOT / "deploy"


def run(program, *arguments, **environment):
    command = [needs.program(program), *map(str, arguments)]
    done = subprocess.run(command, capture_output=True, text=True, env={**os.environ, **environment})
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.mark.parametrize("path", sorted(DEPLOY.glob("*/lookfirst.toml")), ids=lambda path: path.parent.name)
def test_settings_files_are_valid(path):
    assert check_settings(load_settings(path, {})) == []


def test_the_systemd_unit_verifies_and_is_hardened(tmp_path):
    unit = tmp_path / "lookfirst.service"
    text = (DEPLOY / "systemd/lookfirst.service").read_text()
    unit.write_text(text.replace("/opt/lookfirst/bin/lookfirst", sys.executable))
    assert "lookfirst.service" not in run("systemd-analyze", "verify", "--recursive-errors=no", unit).stderr
    run("systemd-analyze", "security", "--offline=true", "--threshold=25", unit)


def test_port_53_needs_only_the_units_capability(tmp_path):
    needs.namespace()
    tmp_path.chmod(0o777)
    # The second lets another user read the interpreter and the checkout, wherever they are.
    capabilities = "+net_bind_service,+dac_read_search"
    prefix = [needs.program("setpriv"), "--reuid=65534", "--regid=65534", "--clear-groups"]
    prefix += [f"--inh-caps={capabilities}", f"--ambient-caps={capabilities}"]
    with Node(tmp_path, 'listen.dns = ["127.0.0.1:53"]', web=False, prefix=prefix) as node:
        assert node.query("blocked.lookfirst.test").extended_errors()
        assert node.state_dir.stat().st_uid == 65534


@pytest.mark.parametrize("password", ["", "secret"])
def test_compose_with_and_without_postgres(password):
    profile = ["--profile", "postgres"] if password else []
    output = run(
        "docker-compose", "-f", DEPLOY / "compose.yaml", *profile, "config", POSTGRES_PASSWORD=password
    )
    services = yaml.safe_load(output.stdout)["services"]
    assert set(services) == {"lookfirst", "searxng", *profile[1:]}
    assert {port["host_ip"] for service in services.values() for port in service.get("ports", [])} == {
        "127.0.0.1"
    }
    assert os.path.exists(services["searxng"]["volumes"][0]["source"])
    image = dict(re.findall(r"^ +(LOOKFIRST_\w+__\w+)=(\S+)", (DEPLOY / "Dockerfile").read_text(), re.M))
    settings = load_settings(None, image | services["lookfirst"]["environment"])
    check_settings(settings)
    assert settings.listen.dns == ("0.0.0.0:5335",)
    assert settings.database.url == (password and "postgresql://lookfirst:secret@postgres/lookfirst")


def test_kustomize_ties_the_objects_together():
    objects = list(yaml.safe_load_all(run("kubectl", "kustomize", DEPLOY / "kubernetes").stdout))
    by_kind = {each["kind"]: each for each in objects}
    pod = by_kind["Deployment"]["spec"]["template"]
    labels = pod["metadata"]["labels"]
    assert by_kind["PodDisruptionBudget"]["spec"]["selector"]["matchLabels"] == labels
    assert by_kind["HorizontalPodAutoscaler"]["spec"]["scaleTargetRef"]["name"] == "lookfirst"
    assert pod["spec"]["volumes"][0]["configMap"]["name"] == by_kind["ConfigMap"]["metadata"]["name"]
    assert tomllib.loads(by_kind["ConfigMap"]["data"]["lookfirst.toml"])["listen"]["drain_seconds"]
    ports = {port["name"] for port in pod["spec"]["containers"][0]["ports"]}
    for service in (each["spec"] for each in objects if each["kind"] == "Service"):
        assert service["selector"] == labels
        assert {port["targetPort"] for port in service["ports"]} <= ports


def test_alerts_and_dashboard_parse_and_use_metrics_and_probes_that_exist(tmp_path):
    alerts = DEPLOY / "monitoring/alerts.yaml"
    panels = json.loads((DEPLOY / "monitoring/dashboard.json").read_text())["panels"]
    queries = [
        target["expr"].replace("$__rate_interval", "5m") for panel in panels for target in panel["targets"]
    ]
    rules = [{"record": f"panel{number}", "expr": query} for number, query in enumerate(queries)]
    (tmp_path / "panels.yaml").write_text(yaml.dump({"groups": [{"name": "panels", "rules": rules}]}))
    run("promtool", "check", "rules", alerts, tmp_path / "panels.yaml")
    probes = re.findall(r"path: (/[\w/]+), port: web", (DEPLOY / "kubernetes/deployment.yaml").read_text())
    with Node(tmp_path) as node, httpx.Client(base_url=node.web_url, trust_env=False) as client:
        exposed = set(re.findall(r"# TYPE (\w+)", client.get("/metrics").text))
        assert [client.get(path).status_code for path in probes] == [200] * 3
    used = re.findall(r"lookfirst_\w+", alerts.read_text() + " ".join(queries))
    assert {name.removesuffix("_bucket") for name in used} <= exposed
