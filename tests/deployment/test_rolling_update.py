import signal
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from programs import answers, running

from servers import free_port, wait_for

pytestmark = pytest.mark.slow

NGINX = """
daemon off; pid {folder}/pid; error_log stderr; events {{}}
http {{
    access_log off;
    client_body_temp_path {folder}; proxy_temp_path {folder}; fastcgi_temp_path {folder};
    uwsgi_temp_path {folder}; scgi_temp_path {folder};
    upstream replicas {{ {servers} keepalive 8; }}
    server {{
        listen 127.0.0.1:{port};
        location / {{
            proxy_pass http://replicas; proxy_next_upstream off; proxy_http_version 1.1; proxy_set_header Connection "";
        }}
    }}
}}
"""


def test_replicas_restart_in_turn_behind_nginx_with_no_failed_request(serve, write, tmp_path):
    port, done = free_port(), threading.Event()
    flags = ("--drain-delay-seconds", 3, "--cache-rows", 0)
    replicas = [serve(*flags) for _ in range(2)]

    def configure():
        servers = "".join(f"server 127.0.0.1:{replica.port};" for replica in replicas)
        return write("nginx.conf", NGINX.format(folder=tmp_path, servers=servers, port=port))

    def call_until_done():
        # A connection for each request, since nginx itself closes idle ones when it reloads.
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", headers={"Connection": "close"}, trust_env=False) as client:
            return Counter(client.post("/classify", json={"text": "h3llo"}).status_code for _ in iter(done.is_set, True))

    def replace_oldest(nginx):
        """As Kubernetes does: the signal comes first, and the balancer hears of it later."""
        old = replicas.pop(0)
        old.process.terminate()
        wait_for(lambda: old.get("/health/ready").status_code == 503)
        configure()
        nginx.send_signal(signal.SIGHUP)
        assert old.process.wait(30) == 0
        replicas.append(serve(*flags))
        configure()
        nginx.send_signal(signal.SIGHUP)
        wait_for(lambda: replicas[-1].metric("unmask_verdicts_total") > 100)

    with running(tmp_path / "log", "nginx", "-c", configure()) as nginx, ThreadPoolExecutor(8) as pool:
        wait_for(lambda: answers(f"http://127.0.0.1:{port}/health/ready"))
        load = [pool.submit(call_until_done) for _ in range(8)]
        try:
            replace_oldest(nginx)
            replace_oldest(nginx)
        finally:
            done.set()
        statuses = sum((each.result() for each in load), Counter())
    print(statuses)
    assert set(statuses) == {200}
