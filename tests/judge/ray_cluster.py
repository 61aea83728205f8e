"""For `on_ray.py`: judges FOLDER/rows.jsonl on a head and two nodes, and kills a node halfway."""

import fcntl
import socket
import struct
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from ray.cluster_utils import Cluster

SIOCSIFFLAGS, UP = 0x8914, 0x1
# The repository lies on a mount that only the command sees.
COMMAND = """
mount -t tmpfs none private && cp -rL here/shop private/ &&
exec raebyes judge --batch rows.jsonl --repos private --json --ray "$0"
"""


def is_in_a_check(node):
    with suppress(psutil.Error):
        raylet = psutil.Process(node.all_processes["raylet"][0].process.pid)
        return any("pytest" in each.cmdline() for each in raylet.children(recursive=True))
    return False


def main(folder):
    assert [name for _, name in socket.if_nameindex() if psutil.net_if_stats()[name].isup] == []
    with socket.socket() as control:
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", UP))
    (folder / "private").mkdir()
    small = {"object_store_memory": 80 << 20, "node_ip_address": "127.0.0.1"}
    cluster = Cluster()
    cluster.add_node(num_cpus=0, include_dashboard=False, **small)
    doomed, _ = (cluster.add_node(num_cpus=1, **small) for _ in range(2))
    argv = ["unshare", "--mount", "sh", "-c", COMMAND, cluster.address]
    with subprocess.Popen(argv, cwd=folder, stdout=subprocess.PIPE, text=True) as batch:
        for number, line in enumerate(batch.stdout, 1):
            print(line, end="", flush=True)
            if number == 6:
                assert not list((folder / "private").iterdir())
                while not is_in_a_check(doomed):
                    assert batch.poll() is None, "the node never ran a check"
                    time.sleep(0.02)
                cluster.remove_node(doomed, allow_graceful=False)
                print("A node was killed in the middle of a check.", file=sys.stderr)
    cluster.shutdown()
    return batch.returncode


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
