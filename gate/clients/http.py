"""HTTP to an agent or MCP server, as one caller or another."""

import json
import re
import tempfile
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, partial
from http.cookiejar import DefaultCookiePolicy
from typing import IO, Any

import requests
from requests.auth import AuthBase
from urllib3.exceptions import ConnectTimeoutError, HTTPError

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


class Http:
    """One pool of connections for all of a run's requests."""

    def __init__(self, cancellation: Cancellation) -> None:
        self._cancellation, self._watchdog = cancellation, Watchdog(cancellation)
        self.session = requests.Session()
        # One identity's cookie must not serve another.
        self.session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))
        for scheme in ("http://", "https://"):
            self.session.mount(scheme, WatchedAdapter(pool_maxsize=KEPT_CONNECTIONS))
        self._route_to = cache(self._work_out_route)

    def close(self) -> None:
        self._watchdog.close()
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
        request = partial(self._request, method, url, content, caller, headers, timeout)
        response: requests.Response | None = None
        with tempfile.SpooledTemporaryFile(LARGEST_IN_MEMORY) as received:
            try:
                with self._watchdog.watching(timeout, cancellable=cancellable) as exchange:
                    response = request()
                    if response.status_code == 401 and caller.renew(response.request):
                        response.close()
                        response = request()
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

    def _request(
        self, method: str, url: str, content: bytes | None, caller: Caller, headers: Mapping[str, str], timeout: float
    ) -> requests.Response:
        """Send a request through the session's adapter, which takes half the time of going through the session."""
        address, environment = self._route_to(url)
        request = requests.PreparedRequest()
        request.method, request.url, request.body = method, address, content
        request.prepare_headers({**self.session.headers, **_HEADERS, **headers})
        request.prepare_content_length(content)
        adapter = self.session.get_adapter(address)
        return adapter.send(caller(request), timeout=(CONNECT_TIMEOUT, timeout), **environment)

    def _work_out_route(self, url: str) -> tuple[str, Mapping[str, Any]]:
        """The address in the form that is sent, and the proxies and certificates that the environment names for it."""
        request = requests.PreparedRequest()
        request.prepare_url(url, None)
        return str(request.url), self.session.merge_environment_settings(str(request.url), {}, True, None, None)


def _response(answer: requests.Response, received: IO[bytes], started: float) -> Response:
    received.seek(0)
    is_binary = "vnd.amazon.eventstream" in answer.headers.get("Content-Type", "")
    text, binary = ("", received.read()) if is_binary else (received.read().decode(errors="replace"), b"")
    return Response(answer.status_code, answer.headers, text, time.monotonic() - started, binary)


def _read_into(body: IO[bytes], response: requests.Response, until: Callable[[str], bool] | None) -> None:
    is_stream = "text/event-stream" in response.headers.get("Content-Type", "")
    unfinished = bytearray()  # the stream since its last complete event
    while chunk := response.raw.read1(2**16, decode_content=True):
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
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, ConnectTimeoutError) or isinstance(error, requests.exceptions.SSLError):
        return Unreachable(f"no connection could be made ({type(reason or error).__name__})")
    if missed_timeout is not None:
        return TooSlow(f"there was no complete answer within {missed_timeout:g} s")
    return BrokenOff(f"the connection broke off ({type(error).__name__})")
