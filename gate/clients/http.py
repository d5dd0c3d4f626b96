"""HTTP to an agent or MCP server, as one caller or another."""

import json
import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from http.cookiejar import DefaultCookiePolicy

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
CONNECT_TIMEOUT = 10
KEPT_CONNECTIONS = 1000
_BLANK_LINE = re.compile(rb"\r\n\r\n|\n\n|\r\r")


class Unreachable(CallFailed):
    """No connection was made, so nothing ran."""


class BrokenOff(CallFailed):
    """The request may have been carried out, but its answer did not arrive in full."""

    partial: "Response | None" = None  # as much of it as arrived


class TooSlow(BrokenOff):
    """The answer was not complete at its deadline."""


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
        return self.headers.get("x-amzn-ErrorType", "").partition(":")[0] or f"HTTP {self.status}"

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
        started, received = time.monotonic(), bytearray()
        response: requests.Response | None = None
        request = partial(
            self.session.request,
            method,
            url,
            data=None if body is None else json.dumps(body).encode(),
            headers={"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers},
            auth=caller,
            timeout=(CONNECT_TIMEOUT, timeout),
            stream=True,
            allow_redirects=False,
        )

        def so_far(answer: requests.Response) -> Response:
            is_binary = "vnd.amazon.eventstream" in answer.headers.get("Content-Type", "")
            text, binary = ("", bytes(received)) if is_binary else (received.decode(errors="replace"), b"")
            return Response(answer.status_code, answer.headers, text, time.monotonic() - started, binary)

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
        except (requests.RequestException, HTTPError, TimeoutError, BrokenOff) as error:
            if cancellable:
                self._cancellation.check()
            failure = _failure(error, timeout if time.monotonic() - started >= timeout else None)
            if isinstance(failure, BrokenOff) and response is not None and len(received) <= LARGEST_ANSWER:
                failure.partial = so_far(response)
            raise failure from None
        return so_far(response)


def _read_into(body: bytearray, response: requests.Response, until: Callable[[str], bool] | None) -> None:
    is_stream = "text/event-stream" in response.headers.get("Content-Type", "")
    event_start = 0
    while chunk := response.raw.read1(2**16, decode_content=True):
        searched = max(event_start, len(body) - 3)  # a blank line may span two chunks
        body += chunk
        if len(body) > LARGEST_ANSWER:
            raise BrokenOff(f"the answer is larger than {LARGEST_ANSWER // 2**20} MB")
        if until and is_stream:
            for end in [blank.end() for blank in _BLANK_LINE.finditer(body, searched)]:
                events, event_start = read_events(body[event_start:end].decode(errors="replace")), end
                if any(until(data) for _, data in events):
                    return


def _failure(error: Exception, missed_timeout: float | None) -> CallFailed:
    if isinstance(error, BrokenOff):
        return error
    reason = getattr(error.args[0], "reason", None) if error.args else None
    if isinstance(reason, ConnectTimeoutError) or isinstance(error, requests.exceptions.SSLError):
        return Unreachable(f"no connection could be made ({type(reason or error).__name__})")
    if missed_timeout is not None:
        return TooSlow(f"there was no complete answer within {missed_timeout:g} s")
    return BrokenOff(f"the connection broke off ({type(error).__name__})")
