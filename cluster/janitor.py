"""A program that outlives a run to clear up after it, however it ends: Ray's agents linger when their driver is killed.

It leads the process group in which the run's Ray is started. When its input closes, it ends that group and removes
the folder that it was given. No stranger can be in the group, since its id stays taken while the janitor lives.
"""

import os
import shutil
import signal
import sys
import time
from contextlib import suppress

import psutil

PATIENCE_SECONDS = 5


def living_members() -> list[psutil.Process]:
    """The other processes of the janitor's group."""
    members = []
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            is_member = process.pid != os.getpid() and os.getpgid(process.pid) == os.getpid()
            if is_member and process.status() != psutil.STATUS_ZOMBIE:
                members.append(process)
    return members


def end_members() -> None:
    """Kills the group's other processes, with any descendants that have left it, and waits until they are gone."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while (members := living_members()) and time.monotonic() < deadline:
        doomed = set(members)
        for member in members:
            with suppress(psutil.Error):
                doomed.update(member.children(recursive=True))
        for process in doomed:
            with suppress(psutil.Error):
                process.kill()  # psutil will not mistake a later process with this id for it
        time.sleep(0.01)


def main(folder: str) -> None:
    if sys.platform == "win32":  # it has no process groups, and Ray ties its processes to the driver there
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches every process of the console
        sys.stdin.read()
        shutil.rmtree(folder, ignore_errors=True)
        return
    for number in (signal.SIGHUP, signal.SIGTERM, signal.SIGTTIN, signal.SIGTTOU):
        signal.signal(number, signal.SIG_IGN)  # what is sent to the whole group must not stop its janitor
    sys.stdin.read()
    try:
        end_members()
        shutil.rmtree(folder, ignore_errors=True)
    finally:
        os.killpg(os.getpid(), signal.SIGKILL)  # in one step, so it also reaches a process born during the search


if __name__ == "__main__":
    main(sys.argv[1])
