"""Running the per-video work on a Ray cluster."""

import logging
import re
import socket
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, redirect_stdout
from itertools import islice
from types import ModuleType
from typing import Any, TypeVar

from multivideo_bench.errors import InputError, import_extra, quoted
from multivideo_bench.video.parallel import Result

_Item = TypeVar("_Item")

# Enough to keep a large cluster busy; `ray.wait` takes time in proportion to it.
_MOST_IN_FLIGHT = 1024


def on_cluster(
    address: str, work: Callable[[_Item], Result], items: Iterable[_Item], at_once: int | None
) -> Iterator[tuple[_Item, Result | str]]:
    """Each item with its result, or with why Ray gave up on it. Ray retries the task of a lost worker."""
    with _connected(address) as ray:
        task, waiting = ray.remote(num_cpus=1)(_call), iter(items)
        running: dict[Any, _Item] = {}
        while True:
            room = (at_once or _MOST_IN_FLIGHT) - len(running)
            running |= {task.remote(work, item): item for item in islice(waiting, room)}
            if not running:
                return
            [finished], _ = ray.wait(list(running))
            item = running.pop(finished)
            try:
                yield item, ray.get(finished)
            except ray.exceptions.RayError as error:
                yield item, f"failed on the cluster ({str(error).strip().splitlines()[-1]})"


@contextmanager
def _connected(address: str) -> Iterator[ModuleType]:
    ray = import_extra("ray", "ray")
    # Ray announces lost nodes on stdout, which is for results.
    with redirect_stdout(sys.stderr):
        try:
            # Ray itself would keep trying a mistyped address for minutes.
            if place := re.fullmatch(r"(?:ray://)?\[?(.+?)]?:(\d{1,5})", address):
                socket.create_connection((place[1], int(place[2])), timeout=10).close()
            ray.init(address, logging_level=logging.ERROR, log_to_driver=False)
        except (OSError, ValueError) as error:
            raise InputError(
                f"no Ray cluster answers at {quoted(address)} ({error}); check `ray status`."
            ) from error
        try:
            yield ray
        finally:
            ray.shutdown()


def _call(work: Callable[[_Item], Result], item: _Item) -> Result:
    return work(item)
