"""Two Ray nodes of one core each, on loopback, until standard input closes."""

import json
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
    # By default, Ray takes about 20 s to give a node up.
    checks = {"health_check_initial_delay_ms": 0, "health_check_period_ms": 300}
    cluster = Cluster(initialize_head=True, head_node_args=options | {"_system_config": checks})
    second = cluster.add_node(**options)
    raylet = second.all_processes["raylet"][0].process.pid
    print(json.dumps({"address": cluster.address, "second_node": raylet}), flush=True)
    sys.stdin.read()
    cluster.shutdown()
