"""The image, the compose stack and the manifests are checked here, but not started."""

import json
import os
import re
import shutil
import subprocess

import pytest
import yaml

from settlement.entrypoints.api.server import GRACE_SECONDS
from settlement.entrypoints.cli.main import load_command
from settlement.entrypoints.container.plugins import all_settings
from tests.support.jars import ROOT
from tests.support.services import need_program

PASSWORDS = ("POSTGRES_PASSWORD", "DATABASE_PASSWORD", "DEBEZIUM_PASSWORD", "GRAFANA_PASSWORD")
DOCKERFILE = (ROOT / "Dockerfile").read_text()
SERVICES = yaml.safe_load((ROOT / "compose.yaml").read_text())["services"]
MANIFESTS = sorted((ROOT / "deploy" / "kubernetes").glob("*.yaml"))
PODS = [
    document["spec"]["template"]["spec"]
    for path in MANIFESTS
    for document in yaml.safe_load_all(path.read_text())
    if document["kind"] == "Deployment"
]


@pytest.fixture
def compose_config(tmp_path):
    program = need_program("docker-compose")
    shutil.copy(ROOT / "compose.yaml", tmp_path)
    (tmp_path / "settlement.env").touch()

    def run(*passwords):
        environment = {"PATH": os.environ["PATH"], "HOME": tmp_path} | dict.fromkeys(passwords, "secret")
        return subprocess.run(
            [program, "config"], cwd=tmp_path, env=environment, capture_output=True, text=True
        )

    return run


def test_compose_accepts_the_stack(compose_config):
    result = compose_config(*PASSWORDS)
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("missing", PASSWORDS)
def test_no_password_has_a_default(compose_config, missing):
    result = compose_config(*set(PASSWORDS) - {missing})
    assert result.returncode
    assert "set it in .env" in result.stderr


def test_ports_are_published_on_loopback_only():
    hosts = {port.split(":")[0] for service in SERVICES.values() for port in service.get("ports", ())}
    assert hosts == {"127.0.0.1"}


def test_every_file_that_is_mounted_or_copied_exists():
    mounted = [volume.split(":")[0] for each in SERVICES.values() for volume in each.get("volumes", ())]
    copied = [
        path for line in re.findall(r"^COPY (?!--)(.*)", DOCKERFILE, re.M) for path in line.split()[:-1]
    ]
    paths = [*copied, *(path for path in mounted if path.startswith("."))]
    assert [path for path in paths if not (ROOT / path).exists()] == []
    assert {f"!{path}" for path in copied} <= set((ROOT / ".dockerignore").read_text().split())


def test_every_command_line_is_one_that_the_program_takes():
    lines = [
        json.loads(re.search(r"^CMD (.*)", DOCKERFILE, re.M)[1]),
        *(list(service["command"]) for service in SERVICES.values() if "build" in service),
        *(list(each["args"]) for pod in PODS for each in pod["containers"] + pod.get("initContainers", [])),
    ]
    for words in lines:
        command = load_command(words.pop(0))
        while hasattr(command, "commands"):
            command = command.commands[words.pop(0)]
        assert command.make_context("settlement", words).args == []


def test_every_setting_is_one_that_the_program_reads():
    known = {name.upper() for kind in all_settings() for name in kind.model_fields}
    text = "".join(path.read_text() for path in (ROOT / "compose.yaml", *MANIFESTS))
    assert set(re.findall(r"SETTLEMENT_([A-Z_]+)[:=]", text)) - known == set()


def test_pods_run_as_the_images_own_user_with_probes_and_time_to_finish():
    uid = int(re.search(r"useradd --uid (\d+) .* settlement\n", DOCKERFILE)[1])
    assert uid
    assert re.findall(r"^USER (.*)", DOCKERFILE, re.M) == ["settlement"]
    assert len(PODS) == 2
    for pod in PODS:
        (container,) = pod["containers"]
        assert pod["securityContext"]["runAsUser"] == uid
        assert pod["terminationGracePeriodSeconds"] > GRACE_SECONDS
        assert container["livenessProbe"]["httpGet"]["path"] == "/healthz"
        assert container["readinessProbe"]["httpGet"]["path"] == "/readyz"
