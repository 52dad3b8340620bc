"""Two Ray nodes of one core each, on loopback, until standard input closes."""

import json
import sys

from ray.cluster_utils import Cluster

if __name__ == "__main__":
    options = {"num_cpus": 1, "node_ip_address": "127.0.0.1", "include_dashboard": False}
    cluster = Cluster(initialize_head=True, head_node_args=options)
    second = cluster.add_node(**options)
    raylet = second.all_processes["raylet"][0].process.pid
    print(json.dumps({"address": cluster.address, "second_node": raylet}), flush=True)
    sys.stdin.read()
    cluster.shutdown()
