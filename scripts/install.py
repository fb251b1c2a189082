"""Installs the programs that tests run: `python -m scripts.install PROGRAM...`."""

import hashlib
import os
import shutil
import subprocess
import sys
from pathlib import Path

TOOLS = Path(__file__).parent.parent / ".tools"
DEBIAN_PACKAGES = {
    "java": "default-jre-headless",
    "mvn": "maven",
    "pg_ctlcluster": "postgresql",
    "promtool": "prometheus",
    "redis-cli": "redis-tools",
    "ss": "iproute2",
}


def program(name: str) -> str:
    """The program's path, once it is installed."""
    package = DEBIAN_PACKAGES.get(name, name)
    if not shutil.which(name) and shutil.which("apt-get"):
        print(f"Installing {package}", file=sys.stderr)
        apt = ["env", "DEBIAN_FRONTEND=noninteractive", "apt-get", "-qq"]
        if os.geteuid() != 0:
            apt.insert(0, "sudo")
        subprocess.run([*apt, "update"], check=True)
        subprocess.run([*apt, "install", "-y", "--no-install-recommends", package], check=True)
    if path := shutil.which(name):
        return path
    raise SystemExit(f"{name} is missing. Install {package} with your package manager.")


def postgres_program(name: str) -> str:
    """Debian keeps PostgreSQL's own programs off the path."""
    if not shutil.which("initdb"):
        program("pg_ctlcluster")
    found = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [Path(program("initdb"))]
    return str(found[-1].resolve().with_name(name))


def kafka_classpath() -> str:
    """No distribution packages Apache Kafka, but Maven Central has the broker's jars."""
    pom = Path(__file__).with_name("kafka-pom.xml")
    jars = TOOLS / f"kafka-{hashlib.sha256(pom.read_bytes()).hexdigest()[:8]}"
    if not jars.exists():
        print("Fetching Apache Kafka from Maven Central", file=sys.stderr)
        partial = jars.with_suffix(".partial")
        goal = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"
        fetch = [program("mvn"), "-q", "-B", "-f", str(pom), goal, f"-DoutputDirectory={partial}"]
        subprocess.run(fetch, check=True)
        partial.rename(jars)
    return f"{jars}/*"


if __name__ == "__main__":
    for wanted in sys.argv[1:]:
        program(wanted)
