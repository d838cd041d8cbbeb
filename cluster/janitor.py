"""A program that outlives a run to clear up after it, however it ends: Ray's agents linger when their driver is killed.

It reads process ids until its input closes, then ends those processes and removes the folder that it was given.
"""

import shutil
import sys
from contextlib import suppress

import psutil


def main() -> None:
    watched = []
    for line in sys.stdin:
        with suppress(psutil.Error):
            watched.append(psutil.Process(int(line)))  # psutil will not mistake a later process with this id for it
    for process in list(watched):
        with suppress(psutil.Error):
            watched += process.children(recursive=True)
    for process in watched:
        with suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(watched, timeout=0.2)
    shutil.rmtree(sys.argv[1], ignore_errors=True)


if __name__ == "__main__":
    main()
