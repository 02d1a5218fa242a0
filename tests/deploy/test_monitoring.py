"""The shipped Prometheus and Grafana files, against real Prometheus scraping a real service."""

import json
import re
import shutil
import subprocess
import time
from pathlib import Path

import httpx
import pytest
import yaml

from antrail.eventlog.common.settings_base import walk
from antrail.settings import Settings, variable
from deploy.broker.local import free_port
from tests.servers import TOKENS, WITH_TOKENS, Client, bearer, program, serving, stock
from tests.sites import eventually

DEPLOY = Path(__file__).parents[2] / "deploy"
PANELS = json.loads((DEPLOY / "grafana/dashboards/antrail.json").read_text())["panels"]


def promtool(*arguments, text=None):
    command = [program("promtool"), *arguments]
    result = subprocess.run(command, input=text, capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("state"), WITH_TOKENS) as server:
        server.headers.update(bearer("admin"))
        stock(server.service)
        yield server


@pytest.fixture
def prometheus(server, tmp_path):
    """With the shipped configuration, but for the address, the token's file and the pace."""
    shutil.copytree(DEPLOY / "prometheus", tmp_path, dirs_exist_ok=True)
    (tmp_path / "read_token").write_text(TOKENS["read"])
    config = tmp_path / "prometheus.yml"
    text = config.read_text().replace("antrail:8000", server.base_url.netloc.decode())
    config.write_text(text.replace("/run/secrets", str(tmp_path)).replace("15s", "500ms"))
    address = f"127.0.0.1:{free_port()}"
    flags = [f"--config.file={config}", f"--storage.tsdb.path={tmp_path}/data", "--log.level=error"]
    command = [program("prometheus"), *flags, f"--web.listen-address={address}"]
    with subprocess.Popen(command) as process, Client(f"http://{address}") as client:
        yield client
        process.kill()


def has_data(prometheus, query):
    try:
        reply = prometheus.get("/api/v1/query", params={"query": query})
    except httpx.ConnectError:
        return False
    assert reply.status_code != 400, reply.text
    series = reply.json()["data"]["result"] if reply.is_success else []
    return any(each["value"][1] != "NaN" for each in series)


def test_every_panel_has_data_and_every_alert_has_its_metrics(server, prometheus):
    rules = (DEPLOY / "prometheus/alerts.yml").read_text()
    panels = [target["expr"] for panel in PANELS for target in panel["targets"]]
    queries = {query.replace("$__rate_interval", "1m") for query in panels}
    queries |= set(re.findall(r"antrail_\w+(?:\{(?!status)[^}]*\})?", rules))
    assert len(queries) > len(PANELS)
    deadline = time.monotonic() + 60
    while queries and time.monotonic() < deadline:
        user = time.time_ns()
        server.learn([{"user": user, "item": "p1"}])
        server.learn([{"user": user, "item": "p2", "time": time.time() - 5}])
        queries = {query for query in queries if not has_data(prometheus, query)}
        time.sleep(0.2)
    assert queries == set()
    loaded = eventually(lambda: prometheus.get("/api/v1/rules").json()["data"]["groups"])
    assert {rule["health"] for rule in loaded[0]["rules"]} == {"ok"}


def test_metrics_follow_the_naming_conventions(server):
    promtool("check", "metrics", text=server.get("/metrics").text)


def test_alerts_fire_when_they_should():
    promtool("test", "rules", DEPLOY / "prometheus/alerts.test.yml")


def test_the_compose_files_fit_together():
    services = yaml.safe_load((DEPLOY / "compose.yaml").read_text())["services"]
    [source] = yaml.safe_load(
        (DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text()
    )["datasources"]
    assert {panel["datasource"]["uid"] for panel in PANELS} == {source["uid"]}
    assert set(services["antrail"]["environment"]) <= {
        variable(each.name) for each in walk(Settings())
    }
    for service in services.values():
        assert all(port.startswith("127.0.0.1:") for port in service["ports"])
        mounts = [volume.split(":")[0] for volume in service["volumes"] if volume.startswith(".")]
        assert all((DEPLOY / mount).is_dir() for mount in mounts)
