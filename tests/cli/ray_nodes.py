"""Runs a command against two Ray nodes on loopback, and kills one once a few shards are in OUT. Usage: OUT COMMAND..."""

import os
import subprocess
import sys
import time
from pathlib import Path

os.environ |= {"RAY_USAGE_STATS_ENABLED": "0", "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0"}
# By default a dead node is noticed after half a minute.
_QUICK = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 500, "health_check_failure_threshold": 4}


def main(out, *command):
    from ray.cluster_utils import Cluster

    # Or Ray would ask the clouds' metadata addresses where it runs.
    (Path.home() / "ray_bootstrap_config.yaml").write_text("{}")
    cluster, node = Cluster(), {"num_cpus": 1, "object_store_memory": 200 << 20}
    try:
        cluster.add_node(**node, include_dashboard=False, _system_config=_QUICK)
        second = cluster.add_node(**node)
        with subprocess.Popen(command, env=os.environ | {"RAY_ADDRESS": cluster.address}) as job:
            while job.poll() is None and len(list(Path(out).glob("part-*"))) < 6:
                time.sleep(0.02)
            cluster.remove_node(second, allow_graceful=False)
            print(len(list(Path(out).glob("part-*"))))
        return job.returncode
    finally:
        cluster.shutdown()


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
