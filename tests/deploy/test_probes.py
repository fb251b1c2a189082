from prometheus_client import REGISTRY

from streams.runtime import health, probes
from tests.faults.site import get
from tests.support import ROOT


def test_liveness_follows_progress_and_readiness_the_servers(monkeypatch):
    state = health.Health()
    url = f"http://127.0.0.1:{probes.serve(state, '127.0.0.1', 0)}"
    state.beat("the engine")
    state.report("the store", well=False)
    assert [get(url + path)[0] for path in ("/healthz", "/readyz", "/")] == [200, 503, 404]

    state.report("the store", well=True)
    monkeypatch.setattr(health, "STALLED_SECONDS", -1)
    assert [get(url + path)[0] for path in ("/healthz", "/readyz")] == [503, 200]
    assert "No progress in the engine" in get(url + "/healthz")[1]
    assert "weighpoint_live 0.0" in get(url + "/metrics")[1]


def test_the_docs_list_every_metric():
    page = (ROOT / "docs/metrics.md").read_text()
    listed = {line.split("`")[1] for line in page.splitlines() if line.startswith("| `weighpoint_")}
    assert listed == {
        each.name + "_total" * (each.type == "counter")
        for each in REGISTRY.collect()
        if each.name.startswith("weighpoint_")
    }
