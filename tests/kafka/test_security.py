"""TLS, SASL and ACL users, against servers that let nobody else in."""

import re
import signal
import ssl

import pytest
import trustme
from cryptography.hazmat.primitives import serialization as pem

from scripts.servers import Kafka, Redis, free_port
from streams.database.outbox import ALERTS_QUEUE
from streams.errors import WeighpointError
from streams.kafka.cluster import Cluster, Login
from tests.faults.site import Site, intake, said
from tests.kafka.test_publisher import publish
from tests.support import ROOT, Program, visit

PASSWORD = "correct-horse-battery"


def write_identity(certificate, path):
    """Java reads only PKCS 8 keys."""
    key = pem.load_pem_private_key(certificate.private_key_pem.bytes(), None)
    text = key.private_bytes(pem.Encoding.PEM, pem.PrivateFormat.PKCS8, pem.NoEncryption())
    path.write_bytes(text + certificate.cert_chain_pems[0].bytes())
    return str(path)


@pytest.fixture(scope="module")
def secured(tmp_path_factory):
    """Each server keeps a plain port too, through which the test watches."""
    folder, authority = tmp_path_factory.mktemp("secured"), trustme.CA()
    ca, stranger = str(folder / "ca.pem"), str(folder / "stranger.pem")
    authority.cert_pem.write_to_path(ca)
    trustme.CA().cert_pem.write_to_path(stranger)
    server = write_identity(authority.issue_cert("127.0.0.1"), folder / "server.pem")
    client = write_identity(authority.issue_cert("client"), folder / "client.pem")
    sasl, mutual, redis_tls = (f"127.0.0.1:{free_port()}" for _ in range(3))

    kafka, modules = Kafka(folder / "kafka"), "org.apache.kafka.common.security"
    kafka.options = ["--add-scram", f"SCRAM-SHA-512=[name=ops,password={PASSWORD}]"]
    kafka.properties["listeners"] += f",SASL_SSL://{sasl},SSL://{mutual}"
    kafka.properties |= {
        "listener.security.protocol.map": (
            "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,SASL_SSL:SASL_SSL,SSL:SSL"
        ),
        "ssl.keystore.type": "PEM",
        "ssl.keystore.location": server,
        "ssl.truststore.type": "PEM",
        "ssl.truststore.location": ca,
        "listener.name.ssl.ssl.client.auth": "required",
        "sasl.enabled.mechanisms": "SCRAM-SHA-512,PLAIN",
        "listener.name.sasl_ssl.scram-sha-512.sasl.jaas.config": (
            f"{modules}.scram.ScramLoginModule required;"
        ),
        "listener.name.sasl_ssl.plain.sasl.jaas.config": (
            f'{modules}.plain.PlainLoginModule required user_ops="{PASSWORD}";'
        ),
    }
    redis = Redis(folder / "redis")
    documented = re.search(r"^user (weighpoint .*)$", (ROOT / "docs/security.md").read_text(), re.M)
    redis.options = [
        *("--tls-port", redis_tls.partition(":")[2], "--tls-auth-clients", "no"),
        *("--tls-cert-file", server, "--tls-key-file", server),
        *("--user", *documented[1].replace("PASSWORD", PASSWORD).split()),
    ]
    kafka.start()
    redis.start()
    settings = {
        "store": f"rediss://weighpoint:{PASSWORD}@{redis_tls}/0?ssl_ca_certs={ca}",
        "kafka": sasl,
        "kafka_ca_file": ca,
        "kafka_username": "ops",
        "kafka_password": PASSWORD,
    }
    by_certificate = {"kafka": mutual, "kafka_cert_file": client}
    by_certificate |= {"kafka_username": "", "kafka_password": ""}
    yield kafka, redis, settings, by_certificate, stranger
    kafka.stop(signal.SIGKILL)
    redis.stop()


@pytest.fixture
def site(cli, secured, postgres_server):
    kafka, redis, settings, *_ = secured
    with Site(cli, kafka, redis, postgres_server, "weighpoint") as site:
        cli.env |= settings
        yield site


def test_both_clients_get_in_by_password_and_by_certificate(site, cli, secured):
    for name, way in (("scram", {}), ("certificate", secured[3])):
        worker = site.worker(**way)
        site.sent += intake(name)
        cli("send", cli.write("events.jsonl", intake(name)), **way)
        site.ends_up_undisturbed()
        worker.terminate()
        assert worker.wait(60) == 0
        assert site.committed() == site.stored()  # so it was Faust that read them
        assert PASSWORD not in worker.log.read_text()
    report = cli("doctor", kafka_mechanism="PLAIN").stdout
    assert "with TLS" in report
    assert "Redis: answers, and takes writes" in report
    assert not cli("erase", "scram-fine-0", "--yes").stderr


def test_a_publisher_whose_password_no_longer_holds_is_refused_and_loses_nothing(
    secured, on_sqlite
):
    settings, program = secured[2], Program(on_sqlite)
    tls = ssl.create_default_context(cafile=settings["kafka_ca_file"])
    cluster = Cluster(settings["kafka"], "x", tls=tls, login=Login("PLAIN", "ops", "old-one"))
    program.day(15, visit(0))
    with pytest.raises(WeighpointError, match="refuses this user"):
        publish(ALERTS_QUEUE, program, cluster)
    assert on_sqlite.waiting(ALERTS_QUEUE) == 1


def test_wrong_passwords_end_a_worker_with_the_reason(site):
    store = site.cli.env["store"].replace(PASSWORD, "wrong-one")
    database = site.postgres.url.replace("weighpoint@", "stranger:wrong-one@")
    for wrong in ({"store": store}, {"kafka_password": "wrong-one"}, {"database": database}):
        worker = site.worker(**wrong)
        said(worker, "refuses this user")
        assert worker.wait(60) == 2
        assert "wrong-one" not in worker.log.read_text()


def test_a_server_that_another_authority_signed_is_refused(site, cli, secured):
    stranger = secured[4]
    store = cli.env["store"].replace(cli.env["kafka_ca_file"], stranger)
    report = cli("doctor", store=store, kafka_ca_file=stranger, status=1).stdout
    assert re.search("FAIL +store: .*certificate verify failed", report)
    assert re.search("FAIL +Kafka: .*certificate verify failed", report)
    assert PASSWORD not in report
