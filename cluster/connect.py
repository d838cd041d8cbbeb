"""A pool on a private Ray or on an existing cluster."""

import logging
import sys
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext

from cluster.events import ClusterError, Pool
from cluster.private import private_ray, ray_environment


@contextmanager
def ray_pool(cpus: int | None, address: str | None) -> Iterator[Pool]:
    if "ray" in sys.modules and sys.modules["ray"].is_initialized():
        connection: AbstractContextManager[None] = nullcontext()  # the caller's own, and theirs to close
    else:
        connection = _existing_ray(address) if address else private_ray(cpus)
    with connection:
        from cluster.pool import RayPool

        yield RayPool()


@contextmanager
def _existing_ray(address: str) -> Iterator[None]:
    with ray_environment({}):
        import ray

        try:
            ray.init(address=address, log_to_driver=False, logging_level=logging.ERROR)
        except Exception as error:
            raise ClusterError(f"Cannot join the Ray cluster at {address}: {error}") from error
        try:
            yield
        finally:
            ray.shutdown()
