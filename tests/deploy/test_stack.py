"""docker-compose.yml without Docker: each service's own command and settings, on loopback.

Only addresses and paths are changed. Grafana does not run; its queries do.
"""

import json
import os
import re
import shlex
import signal
import subprocess
import sys
from contextlib import ExitStack, suppress
from pathlib import Path
from tempfile import NamedTemporaryFile
from urllib.parse import urlencode

import pytest
import redis
import yaml

from scripts.install import program
from scripts.servers import Kafka, Postgres, free_port
from tests.faults.site import get
from tests.support import ROOT, eventually

DEPLOY = ROOT / "deploy"
PASSWORDS = {
    "REDIS_PASSWORD": "0123abcd",
    "POSTGRES_PASSWORD": "89ab",
    "GRAFANA_PASSWORD": "4567cdef",
}


def compose(*arguments, env):
    plugin = subprocess.run(["sh", "-c", "docker compose version"], capture_output=True)
    command = [program("docker-compose")] if plugin.returncode else ["docker", "compose"]
    env = {"PATH": os.environ["PATH"], **env}
    with NamedTemporaryFile() as empty:  # in place of a developer's own .env
        command += ["--env-file", empty.name, "--profile", "demo", *arguments]
        return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


@pytest.fixture(scope="module")
def services():
    accepted = compose("config", env=PASSWORDS)
    assert accepted.returncode == 0, accepted.stderr
    return yaml.safe_load(accepted.stdout)["services"]


def test_there_is_no_default_password():
    for missing in PASSWORDS:
        refused = compose("config", env={k: v for k, v in PASSWORDS.items() if k != missing})
        assert refused.returncode
        assert missing in refused.stderr


def test_images_are_pinned_and_ports_are_on_loopback():
    written = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["services"]
    dockerfile = (ROOT / "Dockerfile").read_text()
    images = [each["image"] for each in written.values() if "build" not in each]
    for image in (*images, *re.findall(r"^FROM (\S+)", dockerfile, re.M)):
        assert re.search(r":v?\d+\.\d+\.\d+|^postgres:\d+\.\d+", image)
    for name, service in written.items():
        assert all(port.startswith("127.0.0.1:") for port in service.get("ports", []))
        assert "healthcheck" in service or name == "demo"
    assert re.search(r"^USER [1-9]", dockerfile, re.M)


def test_the_image_gives_its_user_every_folder_that_a_volume_is_mounted_on():
    written = yaml.safe_load((ROOT / "docker-compose.yml").read_text())["x-weighpoint"]["volumes"]
    (owned,) = re.findall(
        r"install -d -o weighpoint -m 700 (.*)", (ROOT / "Dockerfile").read_text()
    )
    assert {each.split(":")[1] for each in written if not each.endswith(":ro")} == {*owned.split()}


def test_the_alert_rules_pass_their_tests():
    folder = DEPLOY / "prometheus"
    for arguments in (("check", "config", "prometheus.yml"), ("test", "rules", "rules.test.yml")):
        subprocess.run([program("promtool"), *arguments], cwd=folder, check=True)
    tested = set(re.findall(r"alertname: (\w+)", (folder / "rules.test.yml").read_text()))
    assert tested == set(re.findall(r"alert: (\w+)", (folder / "rules.yml").read_text()))


class Stack(ExitStack):
    def __init__(self, services, folder):
        super().__init__()
        self.services, self.folder = services, folder
        self.ports = {
            port: str(free_port()) for port in (9092, 19092, 9093, 6379, 5432, 9464, 8350, 9090)
        }
        for name in ("data", "models", "tmp", "etc/prometheus"):
            (folder / name).mkdir(parents=True)
        (folder / "data/weighpoint.toml").write_text((DEPLOY / "weighpoint.toml").read_text())

    def local(self, text):
        text = re.sub(
            r"\b(kafka|redis|postgres|page|localhost)(?=:\d)|0\.0\.0\.0", "127.0.0.1", str(text)
        )
        text = re.sub(r"\b\d{4,5}\b", lambda n: self.ports.get(int(n[0]), n[0]), text)
        folders = r"(?<![\w/:])/(?=data|models|tmp/|var/lib|etc/prometheus|prometheus)"
        return re.sub(folders, f"{self.folder}/", text)

    def call(self, name, command):
        words = shlex.split(command) if isinstance(command, str) else command
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        env = {k: self.local(v) for k, v in self.services[name].get("environment", {}).items()}
        return {
            "args": [self.local(word) for word in words],
            "env": {**os.environ, "PATH": path, **env},
            "cwd": self.folder / "data",
        }

    def start(self, name, *entrypoint):
        call = self.call(name, self.services[name]["command"])
        call["args"][:0] = entrypoint
        process = subprocess.Popen(**call)
        self.callback(process.wait)
        self.callback(process.kill)
        return process

    def start_kafka(self):
        """Its image turns KAFKA_LOG_DIRS into log.dirs, and so on."""
        kafka = Kafka(self.folder / "kafka")
        kafka.properties = {
            name.removeprefix("KAFKA_").lower().replace("_", "."): self.local(value)
            for name, value in self.services["kafka"]["environment"].items()
        }
        self.callback(kafka.stop, signal.SIGKILL)
        kafka.start()

    def start_postgres(self):
        """Its image makes a user, and a database of the same name."""
        postgres = Postgres(self.folder / "postgres")
        postgres.port = int(self.ports[5432])
        postgres.start()
        self.callback(postgres.remove)
        name = self.services["postgres"]["environment"]["POSTGRES_USER"]
        subprocess.run(["psql", postgres.url, "-c", f"CREATE DATABASE {name}"], check=True)

    def start_prometheus(self):
        """Docker's DNS would have named the workers."""
        config = yaml.safe_load(self.local((DEPLOY / "prometheus/prometheus.yml").read_text()))
        config["global"] = dict.fromkeys(config["global"], "1s")
        (found,) = config["scrape_configs"][0].pop("dns_sd_configs")
        assert found["names"] == ["worker"]
        config["scrape_configs"][0]["static_configs"] = [
            {"targets": [f"127.0.0.1:{found['port']}"]}
        ]
        (self.folder / "etc/prometheus/prometheus.yml").write_text(yaml.dump(config))
        (self.folder / "etc/prometheus/rules.yml").symlink_to(DEPLOY / "prometheus/rules.yml")
        self.start("prometheus", program("prometheus"))

    def is_healthy(self, name):
        kind, *command = self.services[name]["healthcheck"]["test"]
        command = ["sh", "-c", *command] if kind == "CMD-SHELL" else command
        return subprocess.run(**self.call(name, command), capture_output=True).returncode == 0

    def ask(self, what, **query):
        status, body = get(f"http://127.0.0.1:{self.ports[9090]}/api/v1/{what}?{urlencode(query)}")
        assert status == 200, body
        return json.loads(body)["data"]

    def values(self, query):
        return [float(each["value"][1]) for each in self.ask("query", query=query)["result"]]


def dashboard_queries():
    (source,) = yaml.safe_load(
        (DEPLOY / "grafana/provisioning/datasources/prometheus.yml").read_text()
    )["datasources"]
    for path in (DEPLOY / "grafana/dashboards").glob("*.json"):
        for panel in json.loads(path.read_text())["panels"]:
            assert panel["datasource"]["uid"] == source["uid"]
            yield from (target["expr"] for target in panel["targets"])


def test_the_services_run_and_prometheus_answers_every_query(services, tmp_path):
    for needed in ("redis-server", "redis-cli", "wget"):
        program(needed)
    with Stack(services, tmp_path) as stack:
        names = "kafka", "redis", "postgres", "worker", "page", "prometheus"
        assert not any(map(stack.is_healthy, names))
        stack.start("redis")
        stack.start_postgres()
        stack.start_prometheus()
        stack.start_kafka()
        stack.start("worker")
        stack.start("page")
        assert stack.start("demo").wait(300) == 0
        for name in names:
            eventually(lambda name=name: stack.is_healthy(name))
        with pytest.raises(redis.AuthenticationError):
            redis.Redis("127.0.0.1", int(stack.ports[6379])).ping()
        subprocess.run(**stack.call("worker", "weighpoint doctor"), check=True)

        for query in (
            'count(up{job=~"weighpoint-(worker|page)"} == 1) == 2',
            "sum(max by (status) (weighpoint_participants)) == 1000",
            'sum(weighpoint_delivered_total{queue="kafka-alerts"})'
            " == sum(max by (kind) (weighpoint_open_alerts)) > 0",
            'sum(weighpoint_delivered_total{queue="kafka-scores"}) >= 1000',
            'sum(max by (band) (weighpoint_scores{model="engagement"}))'
            ' == max(weighpoint_participants{status="active"})',
            'weighpoint_score_drift{model="engagement"} >= 0',
        ):
            eventually(lambda query=query: stack.values(query), 120)

        queries = list(dashboard_queries())
        with suppress(AssertionError):
            eventually(lambda: all(map(stack.values, queries)), 20)
        assert [query for query in queries if not stack.values(query)] == []
        (group,) = stack.ask("rules")["groups"]
        assert {rule["health"] for rule in group["rules"]} == {"ok"}
        for rule in group["rules"]:
            # A starter's data is simulated, so nothing has data="real" here.
            for series in re.findall(r"weighpoint_\w+(?:{(?!data)[^}]*})?", rule["query"]):
                assert stack.values(series), series
