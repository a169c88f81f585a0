"""A real Prometheus on loopback, with the rules that ship in deploy/."""

import subprocess
from contextlib import contextmanager, suppress

import httpx
import yaml

from tests.support.jars import ROOT
from tests.support.java import free_ports
from tests.support.patience import eventually
from tests.support.services import need_program

DEPLOY = ROOT / "deploy" / "prometheus"


def shipped_rules():
    return [
        rule
        for group in yaml.safe_load((DEPLOY / "alerts.yml").read_text())["groups"]
        for rule in group["rules"]
    ]


@contextmanager
def prometheus_scraping(target, folder):
    """Yield a function that runs a query. Alerts fire at once: promtool tests how long each waits."""
    program, address = need_program("prometheus"), f"127.0.0.1:{free_ports(1)[0]}"
    rules = [rule | {"for": "0s"} for rule in shipped_rules()]
    config = {
        "global": {"scrape_interval": "10s", "evaluation_interval": "1s"},
        "rule_files": ["alerts.yml"],
        "scrape_configs": [{"job_name": "settlement", "static_configs": [{"targets": [target]}]}],
    }
    (folder / "alerts.yml").write_text(yaml.safe_dump({"groups": [{"name": "settlement", "rules": rules}]}))
    (folder / "prometheus.yml").write_text(yaml.safe_dump(config))

    def query(expression):
        answer = httpx.get(f"http://{address}/api/v1/query", params={"query": expression}, timeout=30)
        return answer.raise_for_status().json()["data"]["result"]

    def has_scraped():
        assert server.poll() is None, "Prometheus stopped"
        with suppress(httpx.HTTPError):
            return query("up == 1")

    options = ["--config.file=prometheus.yml", "--storage.tsdb.path=data", f"--web.listen-address={address}"]
    with subprocess.Popen([program, *options, "--log.level=error"], cwd=folder) as server:
        try:
            eventually(has_scraped, pause=0.5)
            yield query
        finally:
            server.kill()
