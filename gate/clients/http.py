"""HTTP to an agent or MCP server, as one caller or another."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from http.cookiejar import DefaultCookiePolicy
from typing import IO, NamedTuple

import requests
from requests.auth import AuthBase
from urllib3 import BaseHTTPResponse, HTTPConnectionPool, Retry, Timeout
from urllib3.exceptions import ConnectTimeoutError, HTTPError, MaxRetryError, SSLError

from gate.clients.aws import Aws
from gate.clients.deadlines import Watchdog, WatchedAdapter
from gate.clients.pacing import Cancellation
from gate.model.errors import CallFailed
from gate.model.values import Json, decoded, shortened
from gate.parsing.sse import read_events

LARGEST_ANSWER = 100 * 2**20  # AgentCore's own limit
LONGEST_QUOTED = 20_000  # far more than is shown, so that no secret is cut in two before it is redacted
LARGEST_IN_MEMORY = 2**20  # the rest of an answer waits on disk until it is known to end
LARGEST_PARTIAL = 2 * 2**20
CONNECT_TIMEOUT = 10
KEPT_CONNECTIONS = 1000
_HEADERS = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream"}
_NO_RETRY = Retry(0, read=False)
_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class Unreachable(CallFailed):
    """No connection was made, so nothing ran."""


class BrokenOff(CallFailed):
    """The request may have been carried out, but its answer did not arrive in full."""

    partial: "Response | None" = None  # as much of it as arrived


class TooSlow(BrokenOff):
    """The answer was not complete at its deadline."""


class Endless(TooSlow):
    """The answer went on for so long that what had arrived is not read."""


class Caller(AuthBase):
    """Whoever makes a request. This one shows no credentials."""

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        return request

    def renew(self, refused: requests.PreparedRequest) -> bool:
        """Whether the same request is worth sending once more, with new credentials."""
        return False


class SigV4(Caller):
    """A caller that signs its requests with the gate's AWS credentials."""

    def __init__(self, aws: Aws, region: str) -> None:
        self._aws, self._region = aws, region

    def __call__(self, request: requests.PreparedRequest) -> requests.PreparedRequest:
        from botocore.auth import SigV4Auth
        from botocore.awsrequest import AWSRequest

        # Proxies and tracing may rewrite the other headers, which would void the signature.
        stable = {
            name: value
            for name, value in request.headers.items()
            if name.lower().startswith(("x-amzn-bedrock", "content-type"))
        }
        signed = AWSRequest(request.method, request.url, stable, request.body)
        SigV4Auth(self._aws.credentials(), "bedrock-agentcore", self._region).add_auth(signed)
        request.headers.update(signed.headers.items())
        return request


@dataclass(frozen=True)
class Response:
    """An HTTP response, read to its end."""

    status: int
    headers: Mapping[str, str]
    text: str
    seconds: float
    binary: bytes = b""  # the body of an AWS event stream, which is not text

    @property
    def streamed(self) -> bool:
        return "text/event-stream" in self.content_type

    @property
    def content_type(self) -> str:
        return self.headers.get("Content-Type", "")

    @property
    def code(self) -> str:
        """AWS's name for the error, or else the status. It is shown in public, and an agent can set any header."""
        name = self.headers.get("x-amzn-ErrorType", "").partition(":")[0]
        return name if re.fullmatch(r"[A-Z][A-Za-z]{1,60}(Exception|Error|Fault)", name) else f"HTTP {self.status}"

    @property
    def message(self) -> str:
        body = decoded(self.text)
        said = (
            next((body[key] for key in ("message", "Message") if key in body), None) if isinstance(body, dict) else None
        )
        return shortened(str(said or self.text), LONGEST_QUOTED)


class _Route(NamedTuple):
    """The way to one URL, through any proxy and with any certificates that the environment names."""

    url: str  # in the form that is sent
    pool: HTTPConnectionPool
    target: str  # for the request's first line


class Http:
    """One pool of connections for all of a run's requests."""

    def __init__(self, cancellation: Cancellation) -> None:
        self._cancellation, self._watchdog = cancellation, Watchdog(cancellation)
        self.session = requests.Session()
        # One identity's cookie must not serve another.
        self.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        self._adapter = WatchedAdapter(pool_maxsize=KEPT_CONNECTIONS)
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, self._adapter)
        self._usual_headers = {**self.session.headers, **_HEADERS}
        self._route_to = cache(self._work_out_route)

    def close(self) -> None:
        self._watchdog.close()
        self._route_to.cache_clear()
        self.session.close()

    def send(
        self,
        url: str,
        body: Json,
        caller: Caller,
        headers: Mapping[str, str],
        timeout: float,
        method: str = "POST",
        *,
        cancellable: bool = True,
        until: Callable[[str], bool] | None = None,
    ) -> Response:
        """Make one request, which is never repeated unless it was turned away for its token.

        `timeout` is for the whole answer. Clean-up that must go on after a cancel is not `cancellable`.
        A stream is read no further than the event whose data `until` accepts.
        """
        started = time.monotonic()
        content = None if body is None else json.dumps(body).encode()
        response: BaseHTTPResponse | None = None
        with tempfile.SpooledTemporaryFile(LARGEST_IN_MEMORY) as received:
            try:
                with self._watchdog.watching(timeout, cancellable=cancellable) as exchange:
                    route = self._route_to(url)
                    request = caller(self._prepare(method, route, content, headers))
                    response = _open(route, request, timeout)
                    if response.status == 401 and caller.renew(request):
                        response.close()
                        response = _open(route, caller(request), timeout)
                    with response:
                        _read_into(received, response, until)
                if exchange.aborted:  # which looks like the end of a body that has no stated length
                    raise TimeoutError
            except (requests.RequestException, HTTPError, TimeoutError) as error:
                if cancellable:
                    self._cancellation.check()
                failure = _failure(error, timeout if time.monotonic() - started >= timeout else None)
                if received.tell() > LARGEST_PARTIAL:
                    raise Endless(f"{failure}, after {received.tell() // 2**20} MB") from None
                if isinstance(failure, BrokenOff) and response is not None:
                    failure.partial = _response(response, received, started)
                raise failure from None
            return _response(response, received, started)

    def _prepare(
        self, method: str, route: _Route, content: bytes | None, headers: Mapping[str, str]
    ) -> requests.PreparedRequest:
        request = requests.PreparedRequest()
        request.method, request.url, request.body = method, route.url, content
        request.prepare_headers({**self._usual_headers, **headers})
        request.prepare_content_length(content)
        return request

    def _work_out_route(self, url: str) -> _Route:
        """Ask requests once for each URL. To do so for every request would take longer than sending it."""
        request = requests.PreparedRequest()
        request.prepare_url(url, None)
        found = self.session.merge_environment_settings(str(request.url), {}, True, None, None)
        verify, proxies, certificate = found["verify"], found["proxies"], found["cert"]
        pool = self._adapter.get_connection_with_tls_context(request, verify, proxies, certificate)
        assert isinstance(pool, HTTPConnectionPool)
        self._adapter.cert_verify(pool, str(request.url), verify, certificate)  # type: ignore[no-untyped-call]
        return _Route(str(request.url), pool, self._adapter.request_url(request, proxies))


def _open(route: _Route, request: requests.PreparedRequest, timeout: float) -> BaseHTTPResponse:
    """Send a request, and return once its response's headers have arrived."""
    return route.pool.urlopen(
        str(request.method),
        route.target,
        request.body,
        dict(request.headers),
        retries=_NO_RETRY,
        redirect=False,
        assert_same_host=False,
        timeout=Timeout(connect=CONNECT_TIMEOUT, read=timeout),
        preload_content=False,
    )


def _response(answer: BaseHTTPResponse, received: IO[bytes], started: float) -> Response:
    received.seek(0)
    is_binary = "vnd.amazon.eventstream" in answer.headers.get("Content-Type", "")
    text, binary = ("", received.read()) if is_binary else (received.read().decode(errors="replace"), b"")
    return Response(answer.status, answer.headers, text, time.monotonic() - started, binary)


def _read_into(body: IO[bytes], response: BaseHTTPResponse, until: Callable[[str], bool] | None) -> None:
    is_stream = "text/event-stream" in response.headers.get("Content-Type", "")
    unfinished = bytearray()  # the stream since its last complete event
    while chunk := response.read1(2**16, decode_content=True):
        body.write(chunk)
        if body.tell() > LARGEST_ANSWER:
            raise Endless(
                f"the answer went on past {LARGEST_ANSWER // 2**20} MB, which is the most that AgentCore sends"
            )
        if until and is_stream:
            searched = max(0, len(unfinished) - 3)  # a blank line may span two chunks
            unfinished += chunk
            end = max((blank.end() for blank in _BLANK_LINE.finditer(unfinished, searched)), default=0)
            if any(until(data) for _, data in read_events(unfinished[:end].decode(errors="replace"))):
                return
            del unfinished[:end]


def _failure(error: Exception, missed_timeout: float | None) -> CallFailed:
    if isinstance(error, MaxRetryError) and isinstance(error.reason, ConnectTimeoutError | SSLError):
        return Unreachable(f"no connection could be made ({type(error.reason).__name__})")
    if missed_timeout is not None:
        return TooSlow(f"there was no complete answer within {missed_timeout:g} s")
    return BrokenOff(f"the connection broke off ({type(error).__name__})")
