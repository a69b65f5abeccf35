import json
import math

import httpx
import pytest
from programs import answers, running

from servers import ROOT, free_port, wait_for

pytestmark = pytest.mark.slow


def test_every_dashboard_query_returns_data_from_a_real_prometheus(serve, write, tmp_path):
    metrics_port, address = free_port(), f"127.0.0.1:{free_port()}"
    server = serve("--metrics-port", metrics_port, "--feedback-dir", tmp_path / "feedback")
    write("alerts.yml", (ROOT / "monitoring/alerts.yml").read_text())
    shipped = (ROOT / "monitoring/prometheus.yml").read_text()
    config = write("prometheus.yml", shipped.replace("unmask:9000", f"127.0.0.1:{metrics_port}").replace("15s", "1s"))
    panels = json.loads((ROOT / "monitoring/grafana/dashboard.json").read_text())["panels"]
    unanswered = {target["expr"].replace("$__rate_interval", "1m") for panel in panels for target in panel["targets"]}

    def has_data(query):
        reply = httpx.get(f"http://{address}/api/v1/query", params={"query": query}, trust_env=False).raise_for_status()
        return any(math.isfinite(float(series["value"][1])) for series in reply.json()["data"]["result"])

    def all_answered_under_load():
        server.classify(["you 1diot", "Сегодня мы работали в саду.", f"see you at {free_port()}"])
        server.post("/feedback", json={"text": "you 1diot", "label": "approve"})
        unanswered.difference_update([query for query in unanswered if has_data(query)])
        return not unanswered

    flags = (f"--config.file={config}", f"--web.listen-address={address}", f"--storage.tsdb.path={tmp_path / 'data'}")
    with running(tmp_path / "log", "prometheus", *flags):
        wait_for(lambda: answers(f"http://{address}/-/ready"))
        wait_for(all_answered_under_load)
        assert not has_data('ALERTS{alertstate="firing"}')
