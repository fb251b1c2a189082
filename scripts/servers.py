"""Real Apache Kafka, Redis and PostgreSQL servers on loopback, each in a folder of its own."""

import contextlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from abc import ABC, abstractmethod
from pathlib import Path
from typing import Any

from scripts.install import kafka_classpath, postgres_program, program


def free_port() -> int:
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return int(probe.getsockname()[1])


class Server(ABC):
    """Outlives the process that started it; any process can stop it by its folder."""

    ready_line: str

    def __init__(self, folder: Path) -> None:
        self.folder = folder.resolve()
        self.folder.mkdir(parents=True, exist_ok=True)
        self.port = free_port()
        self.options: list[str] = []  # more of them, for the server or for Kafka's formatting
        self.run_as: dict[str, Any] = {}

    @abstractmethod
    def prepare(self) -> list[str]:
        """Writes the configuration and returns the command, which names the folder."""

    def start(self) -> None:
        log = self.folder / "log"
        with log.open("w") as out:
            process = subprocess.Popen(
                self.prepare(),
                stdin=subprocess.DEVNULL,
                stdout=out,
                stderr=out,
                start_new_session=True,
                **self.run_as,
            )
        (self.folder / "pid").write_text(str(process.pid))
        give_up = time.monotonic() + 120
        while self.ready_line not in log.read_text():
            if process.poll() is not None or time.monotonic() > give_up:
                process.kill()
                raise RuntimeError(f"The server did not start:\n{log.read_text()[-3000:]}")
            time.sleep(0.05)

    def pid(self) -> int | None:
        """None unless the recorded process is still this server: ids are reused."""
        with contextlib.suppress(FileNotFoundError):
            pid = (self.folder / "pid").read_text()
            shown = subprocess.run(["ps", "-ww", "-o", "args=", "-p", pid], capture_output=True)
            if os.fsencode(self.folder) in shown.stdout:
                return int(pid)
        return None

    def stop(self, how: signal.Signals = signal.SIGTERM) -> None:
        if pid := self.pid():
            os.kill(pid, how)
            while self.pid():
                time.sleep(0.05)

    def remove(self) -> None:
        """Ends it at once, for good."""
        self.stop(signal.SIGKILL)


class Redis(Server):
    ready_line = "Ready to accept connections"
    append_only = "yes"  # which lets a test bring it back as it was, or as it was earlier

    @property
    def url(self) -> str:
        return f"redis://127.0.0.1:{self.port}/0"

    def prepare(self) -> list[str]:
        return [
            *(program("redis-server"), "--bind", "127.0.0.1", "--port", str(self.port)),
            *("--dir", str(self.folder), "--appendonly", self.append_only, "--save", ""),
            *("--maxmemory-policy", "noeviction", "--set-proc-title", "no", *self.options),
        ]


class Postgres(Server):
    ready_line = "ready to accept connections"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        if os.geteuid() == 0:  # which PostgreSQL refuses to be
            self.run_as = {"user": "nobody", "cwd": "/"}

    @property
    def url(self) -> str:
        return f"postgresql://weighpoint@127.0.0.1:{self.port}/postgres"

    @property
    def data(self) -> Path:
        """Among the temporary files, since the user that it runs as may not get into the folder."""
        if not (link := self.folder / "data").exists():
            link.unlink(missing_ok=True)
            link.symlink_to(home := tempfile.mkdtemp(prefix="weighpoint-postgres-"))
            if self.run_as:
                shutil.chown(home, self.run_as["user"])
        return link.resolve()

    def prepare(self) -> list[str]:
        if not (self.data / "PG_VERSION").exists():
            init = [postgres_program("initdb"), "-D", str(self.data), "-U", "weighpoint", "-N"]
            init += ["--auth=trust", "--encoding=UTF8", "--locale=C"]
            subprocess.run(init, check=True, capture_output=True, **self.run_as)
        return [
            *(postgres_program("postgres"), "-D", str(self.data), "-p", str(self.port)),
            *("-h", "127.0.0.1", "-k", "", "-c", f"application_name={self.folder}", *self.options),
        ]

    def stop(self, how: signal.Signals = signal.SIGINT) -> None:
        """SIGTERM would wait for every client. SIGQUIT is its crash, and leaves no process."""
        super().stop(signal.SIGQUIT if how == signal.SIGKILL else how)

    def remove(self) -> None:
        super().remove()
        shutil.rmtree(self.data)


class Kafka(Server):
    ready_line = "Kafka Server started"

    def __init__(self, folder: Path) -> None:
        super().__init__(folder)
        controller = f"127.0.0.1:{free_port()}"
        self.properties: dict[str, object] = {
            "process.roles": "broker,controller",
            "node.id": 1,
            "listeners": f"PLAINTEXT://{self.address},CONTROLLER://{controller}",
            "controller.listener.names": "CONTROLLER",
            "controller.quorum.voters": f"1@{controller}",
            "log.dirs": self.folder / "data",
            "auto.create.topics.enable": "false",
            "group.initial.rebalance.delay.ms": 0,
            "group.min.session.timeout.ms": 1000,
            "offsets.topic.num.partitions": 1,
            "offsets.topic.replication.factor": 1,
            "transaction.state.log.num.partitions": 1,
            "transaction.state.log.replication.factor": 1,
            "transaction.state.log.min.isr": 1,
        }

    def second_broker(self, folder: Path) -> "Kafka":
        other = Kafka(folder)
        own = {"log.dirs": other.folder / "data", "listeners": f"PLAINTEXT://{other.address}"}
        other.properties = self.properties | own | {"process.roles": "broker", "node.id": 2}
        return other

    @property
    def address(self) -> str:
        return f"127.0.0.1:{self.port}"

    def prepare(self) -> list[str]:
        config = self.folder / "server.properties"
        config.write_text("".join(f"{key}={value}\n" for key, value in self.properties.items()))
        java = [program("java"), "-Xmx768m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1"]
        java += ["-cp", kafka_classpath()]
        if not (self.folder / "data").exists():
            cluster = "weighpointTestClusterA"
            formatting = ["kafka.tools.StorageTool", "format", "-t", cluster, "-c", str(config)]
            subprocess.run([*java, *formatting, *self.options], check=True, capture_output=True)
        return [*java, "kafka.Kafka", str(config)]
