"""The clients of one run, which are opened on first use and closed together."""

import threading
from collections.abc import Callable, Iterable, Mapping
from concurrent import futures
from concurrent.futures import ThreadPoolExecutor
from typing import TYPE_CHECKING, Self

from gate.clients.aws import Aws
from gate.clients.pacing import Cancellation
from gate.clients.vault import Vault
from gate.model.console import Console, LoggingConsole
from gate.model.errors import Cancelled, GateError
from gate.model.redaction import Secrets

if TYPE_CHECKING:
    from gate.clients.http import Http


class Clients:
    """Everything through which code reaches outside the process: AWS, HTTP, secrets, the console and threads.

    It holds no setting and no result. Those are passed to the code that needs them.
    """

    def __init__(
        self,
        region: str | None = None,
        *,
        outputs: Mapping[str, str] = {},
        console: Console | None = None,
        secrets: Secrets | None = None,
        cancellation: Cancellation | None = None,
        in_container: bool = False,
    ) -> None:
        """`outputs` are CDK's, which a suite may refer to."""
        self.console = console or LoggingConsole()
        self.secrets = secrets or Secrets()
        self.cancellation = cancellation or Cancellation()
        self.in_container = in_container
        self.aws = Aws(region, self.cancellation)
        self.vault = Vault(self.aws, region, outputs)
        self._http: Http | None = None
        self._pools: list[ThreadPoolExecutor] = []
        self._lock = threading.Lock()

    @property
    def http(self) -> "Http":
        with self._lock:
            if not self._http:
                from gate.clients.http import Http

                self._http = Http(self.cancellation)
            return self._http

    def pool(self, threads: int, name: str) -> ThreadPoolExecutor:
        """A thread pool that ends with the run."""
        self._pools.append(pool := ThreadPoolExecutor(threads, f"gate-{name}"))
        return pool

    def concurrently(self, steps: Iterable[Callable[[], object]]) -> None:
        """Run steps side by side. The first to fail cancels the others, and a cancelled run does not wait for any."""
        pending = set(map(self.pool(16, "prepare").submit, steps))
        try:
            while pending:
                done, pending = futures.wait(pending, 0.1, futures.FIRST_EXCEPTION)
                self.cancellation.check()
                for step in done:
                    step.result()
        except GateError as error:
            self.cancellation.cancel(error)
            raise

    def close(self, *, wait: bool = True) -> None:
        """End all work. A process that is about to exit need not `wait` for the threads."""
        self.cancellation.cancel(Cancelled("The run is over."))
        for pool in self._pools:
            pool.shutdown(wait=wait)
        if self._http:
            self._http.close()
        if wait:
            self.aws.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
