import json
import subprocess

import pytest
from programs import answers, built, output_of, running

from servers import ROOT, free_port, program, wait_for

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def kubectl(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cluster")
    etcd, peers, port, key = f"http://127.0.0.1:{free_port()}", f"http://127.0.0.1:{free_port()}", free_port(), folder / "key"
    output_of("openssl", "genrsa", "-out", key, 2048)
    (folder / "tokens").write_text("test,admin,1,system:masters\n")
    etcd_flags = {
        "data-dir": folder / "etcd",
        "listen-client-urls": etcd,
        "advertise-client-urls": etcd,
        "listen-peer-urls": peers,
    }
    server_flags = {
        **{"etcd-servers": etcd, "cert-dir": folder, "token-auth-file": folder / "tokens", "secure-port": port},
        **{"bind-address": "127.0.0.1", "advertise-address": "127.0.0.1", "endpoint-reconciler-type": "none"},
        **{"service-account-key-file": key, "service-account-signing-key-file": key, "service-account-issuer": "test"},
        # No controller runs to make the default account.
        **{"disable-admission-plugins": "ServiceAccount", "service-cluster-ip-range": "10.0.0.0/24"},
    }
    client = [program("kubectl"), f"--server=https://127.0.0.1:{port}", "--token=test", "--insecure-skip-tls-verify"]
    client += ["--kubeconfig=/dev/null", f"--cache-dir={folder / 'cache'}"]
    with (
        running(folder / "log", "etcd", *(f"--{name}={value}" for name, value in etcd_flags.items())),
        running(folder / "log", "kube-apiserver", *(f"--{name}={value}" for name, value in server_flags.items())),
    ):
        wait_for(lambda: answers(f"https://127.0.0.1:{port}/readyz", verify=False, headers={"Authorization": "Bearer test"}))

        def call(*arguments, manifest=None):
            return subprocess.run([*client, *map(str, arguments)], input=json.dumps(manifest), capture_output=True, text=True)

        for kind in ("ServiceMonitor", "PrometheusRule"):
            assert call("apply", "-f", "-", manifest=open_definition(kind)).returncode == 0
        assert call("wait", "--for=condition=established", "crd", "--all").returncode == 0
        yield call


def open_definition(kind):
    """Stands in for the Prometheus Operator's, and accepts any fields."""
    names = {"kind": kind, "plural": f"{kind.lower()}s"}
    schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
    version = {"name": "v1", "served": True, "storage": True, "schema": schema}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{names['plural']}.monitoring.coreos.com"},
        "spec": {"group": "monitoring.coreos.com", "scope": "Namespaced", "names": names, "versions": [version]},
    }


def test_a_real_api_server_accepts_everything_under_the_restricted_profile(kubectl, k8s_with_components):
    for folder in [*ROOT.glob("k8s/overlays/*"), *k8s_with_components.glob("overlays/*"), ROOT / "k8s/training"]:
        applied = kubectl("apply", "--validate=strict", "--warnings-as-errors", "-k", folder)
        assert applied.returncode == 0, applied.stderr
        # The profile is enforced on pods, which no controller is here to make.
        objects = built(folder)
        spec = (objects.get("Deployment") or objects["Job"])["spec"]["template"]["spec"]
        pod = {"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "predictions", "namespace": "unmask"}, "spec": spec}
        created = kubectl("create", "--dry-run=server", "-f", "-", manifest=pod)
        assert created.returncode == 0, created.stderr
        del spec["securityContext"]
        assert "violates PodSecurity" in kubectl("create", "--dry-run=server", "-f", "-", manifest=pod).stderr
