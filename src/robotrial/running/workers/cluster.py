"""The executor whose workers are on a Dask cluster: one for each of its threads.

Dask only carries the messages. Each call is tied to one Dask worker, since a trial that Dask ran
again elsewhere would hide the attempt that was lost.
"""

import logging
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from importlib.metadata import version
from pathlib import Path
from typing import Any

from distributed import Client

from robotrial.core.errors import InputError
from robotrial.running.operator import Operator
from robotrial.running.scheduling.executor import Slot
from robotrial.running.scheduling.worker import Reply
from robotrial.running.setup import Setup
from robotrial.running.workers.parallel import STOP_S, Files, ParallelExecutor, ProcessSlot
from robotrial.store.writer import Writer

CONNECT_S = 10.0
"""For the scheduler to answer, and again for it to have a worker."""
_CENSUS_EVERY_S = 1.0
_FETCH_S = 300.0


def _relayed() -> Callable[..., Any]:
    """Dask sends a nested function whole, so it runs where robotrial is missing or is another."""
    ours = version("robotrial")

    def robotrial(call: str, *arguments: str) -> Any:
        from importlib import import_module, metadata

        if (theirs := metadata.version("robotrial")) != ours:
            raise ImportError(f"it has version {theirs}")
        return getattr(import_module("robotrial.running.workers.relay"), call)(*arguments)

    return robotrial


class _Remote(ProcessSlot):
    def __init__(self, cluster: "Cluster", address: str) -> None:
        super().__init__(f"The worker at {address}")
        self._cluster, self._address, self._key = cluster, address, ""
        self._lease: Any = None

    def open(self, assignment: str) -> Reply:
        # Letting go of an earlier lease ends whatever is left of its process.
        self._key, self._lease = self._cluster.new_key(), None
        try:
            self._lease = self._finished("lease")
            return self._answer("open", assignment)[0]
        except ImportError as error:
            needed = f"robotrial {version('robotrial')}"
            return Reply(refusal=f"it needs {needed} ({error}); install that in its environment")

    def work(self, job: str, folder: Path) -> tuple[Reply, Files | None]:
        return self._answer("work", job)

    def _answer(self, call: str, message: str) -> tuple[Reply, Files | None]:
        # With no limit, this would wait for ever on a Dask worker that leaves at this moment.
        reply, files = self._finished(call, message).result(timeout=_FETCH_S)
        return Reply.model_validate_json(reply), files

    def _finished(self, call: str, *arguments: str) -> Any:
        future = self._cluster.submit(self._address, call, self._key, *arguments)
        while not self.gone:
            try:
                error = future.exception(timeout=_CENSUS_EVERY_S)
            except TimeoutError:
                continue
            if error:
                raise error
            return future
        raise ConnectionError("it left the cluster")


class Cluster(ParallelExecutor):
    remote = True
    wait_s = 300.0

    def __init__(
        self, client: Any, most: int, setup: Setup, writer: Writer, operator: Operator
    ) -> None:
        super().__init__(setup, writer, operator)
        self._client, self._most = client, most
        self._relayed, self._prefix = _relayed(), secrets.token_hex(8)
        self._workers: dict[tuple[str, int], _Remote] = {}
        self._census_s = -_CENSUS_EVERY_S

    def arrivals(self, most: int) -> list[Slot]:
        if time.monotonic() < self._census_s + _CENSUS_EVERY_S:
            return []
        try:
            threads = self._client.nthreads() if self._client.status == "running" else {}
        except OSError:
            threads = {}
        if self._client.status in ("closing", "closed"):
            self.wait_s = 0.0
        self._census_s = time.monotonic()
        for at in [at for at in self._workers if at[0] not in threads]:
            self._workers.pop(at).gone = True
        places = [(address, n) for address, count in threads.items() for n in range(count)]
        # A second thread of one Dask worker is taken only once every first is.
        free = sorted((at for at in places if at not in self._workers), key=lambda at: at[1])
        room = min(self._most, most) - sum(not each.retired for each in self._workers.values())
        new = {at: _Remote(self, at[0]) for at in free[: max(room, 0)]}
        self._workers |= new
        return list(new.values())

    def new_key(self) -> str:
        return f"{self._prefix}-{secrets.token_hex(8)}"

    def submit(self, address: str, *arguments: str) -> Any:
        return self._client.submit(self._relayed, *arguments, workers=[address], pure=False)

    def interrupt(self) -> None:
        if self._client.status == "running":
            # Not as a task, for which no thread is free. Whatever this misses ends with its lease.
            with suppress(OSError, TimeoutError):
                self._client.run(
                    self._relayed, "stop", self._prefix, on_error="ignore", callback_timeout=STOP_S
                )


@contextmanager
def connect(address: str) -> Iterator[Any]:
    """A client of a scheduler that has workers."""
    example = "as `dask scheduler` prints it, such as tcp://10.0.0.5:8786"
    address = address.strip()
    if not address or address.startswith(("http://", "https://")):
        raise InputError(f"give the scheduler's own address and not its dashboard's, {example}")
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False, name="robotrial")
    except (OSError, ValueError, RuntimeError) as error:
        raise InputError(
            f"cannot reach a Dask scheduler at {address} ({error}). Start one, and give its "
            f"address {example}"
        ) from None
    try:
        try:
            client.wait_for_workers(1, timeout=CONNECT_S)
        except TimeoutError:
            raise InputError(
                f"the Dask scheduler at {address} has no workers. Start some with `dask worker "
                f"{address}`, or wait until their jobs have left the queue"
            ) from None
        yield client
    finally:
        # A future that is dropped just now finds the line closed, which Dask logs as a traceback.
        logging.getLogger("distributed.batched").setLevel(logging.WARNING)
        client.close(timeout=STOP_S)
