"""A Ray cluster of several nodes on loopback, held by a process of its own so that tests can harm it."""

import json
import os
import secrets
import shutil
import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from tests.examples import wait_until


def free_port():
    with socket.socket() as listener:
        listener.bind(("127.0.0.1", 0))
        return listener.getsockname()[1]


def quiet_environment(home):
    """With a bootstrap file in its home, Ray's dashboard does not ask cloud metadata addresses where it is."""
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    return os.environ | {
        "HOME": str(home),
        "RAY_TMPDIR": str(home),
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_USAGE_STATS_REPORT_URL": "http://127.0.0.1:9/",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "RAY_AUTH_MODE": "token",
        "RAY_AUTH_TOKEN": secrets.token_hex(32),
        "RAY_enable_metrics_collection": "0",
        "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}",
    }


def is_gone(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def assert_gone(processes):
    wait_until(lambda: all(map(is_gone, processes)))


def family(process):
    try:
        return [process, *process.children(recursive=True)]
    except psutil.NoSuchProcess:
        return []


def signal_all(processes, how):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.send_signal(how)


class Nodes:
    def __init__(self, holder, environment):
        self._holder, self.environment = holder, environment
        self.address, self.dashboard = json.loads(holder.stdout.readline())
        self.folder = Path(environment["HOME"])
        self.known = set(self.processes())

    def add(self):
        """A node with one CPU. Returns its raylet."""
        print(file=self._holder.stdin, flush=True)
        raylet = psutil.Process(int(self._holder.stdout.readline()))
        self.known.update(self.processes())
        return raylet

    def processes(self):
        return family(psutil.Process(self._holder.pid))

    def head(self):
        return next(process for process in self.processes() if process.name() == "gcs_server")


@contextmanager
def cluster(workers, has_jobs=False, **variables):
    """Its head has no CPU."""
    folder = tempfile.mkdtemp(prefix="ray-", dir="/tmp")  # socket names must be short
    environment = quiet_environment(folder) | variables
    line = [sys.executable, "-m", __name__, folder, str(free_port() * has_jobs)]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen(line, env=environment, cwd=Path(__file__).parents[2], **pipes) as holder:
        nodes = None
        try:
            nodes = Nodes(holder, environment)
            for _ in range(workers):
                nodes.add()
            yield nodes
        finally:
            roots = [psutil.Process(holder.pid), *(nodes.known if nodes else ())]
            signal_all({member for root in roots for member in family(root)}, 9)
            shutil.rmtree(folder, ignore_errors=True)


def hold(folder, dashboard_port):
    from ray.cluster_utils import Cluster

    os.chdir(folder)
    answers = os.fdopen(os.dup(1), "w", buffering=1)
    os.dup2(2, 1)  # Ray prints too
    small = {"object_store_memory": 80_000_000, "dashboard_agent_listen_port": 0}
    web = {"include_dashboard": bool(dashboard_port), "dashboard_port": dashboard_port or None}
    held = Cluster(initialize_head=True, head_node_args={"num_cpus": 0} | small | web)
    print(json.dumps([held.address, f"http://127.0.0.1:{dashboard_port}"]), file=answers)
    for _ in sys.stdin:
        print(held.add_node(num_cpus=1, wait=False, **small).all_processes["raylet"][0].process.pid, file=answers)


if __name__ == "__main__":
    hold(sys.argv[1], int(sys.argv[2]))
