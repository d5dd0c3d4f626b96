"""HTTP to an agent or MCP server, as one caller or another."""

import json
import time
from collections.abc import Mapping
from dataclasses import dataclass
from http.cookiejar import DefaultCookiePolicy

import requests
from requests.adapters import HTTPAdapter
from requests.auth import AuthBase
from urllib3.exceptions import ConnectTimeoutError

from gate.clients.aws import Aws
from gate.model.errors import CallFailed
from gate.model.values import Json, decoded, shortened

LARGEST_ANSWER = 100 * 2**20  # AgentCore's own limit
LONGEST_QUOTED = 20_000  # far more than is shown, so that no secret is cut in two before it is redacted
CONNECT_TIMEOUT = 10


class Unreachable(CallFailed):
    """No connection was made, so nothing ran."""


class BrokenOff(CallFailed):
    """The request may have been carried out, but its answer did not arrive whole."""


class TooSlow(BrokenOff):
    pass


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
    status: int
    headers: Mapping[str, str]
    text: str
    seconds: float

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


def new_session(connections: int) -> requests.Session:
    session = requests.Session()
    session.cookies.set_policy(DefaultCookiePolicy(allowed_domains=[]))  # one identity's cookie must not serve another
    for scheme in ("http://", "https://"):
        session.mount(scheme, HTTPAdapter(pool_maxsize=max(connections, 50)))
    return session


def send(
    http: requests.Session,
    url: str,
    body: Json,
    caller: Caller,
    headers: Mapping[str, str],
    timeout: float,
    method: str = "POST",
) -> Response:
    """One request, never repeated unless it was turned away for its token."""
    started = time.monotonic()
    content = None if body is None else json.dumps(body).encode()
    headers = {"Content-Type": "application/json", "Accept": "application/json, text/event-stream", **headers}

    def request() -> requests.Response:
        timeouts = CONNECT_TIMEOUT, timeout
        return http.request(
            method,
            url,
            data=content,
            headers=headers,
            auth=caller,
            timeout=timeouts,
            stream=True,
            allow_redirects=False,
        )

    try:
        response = request()
        if response.status_code == 401 and caller.renew(response.request):
            response.close()
            response = request()
        with response:
            text = _whole_body(response, started + timeout).decode(errors="replace")
    except (requests.RequestException, TimeoutError) as error:
        reason = getattr(error.args[0], "reason", None) if error.args else None
        if isinstance(reason, ConnectTimeoutError) or isinstance(error, requests.exceptions.SSLError):
            raise Unreachable(f"no connection could be made ({type(reason or error).__name__})") from None
        if time.monotonic() - started >= timeout:
            raise TooSlow(f"there was no whole answer within {timeout:g} s") from None
        raise BrokenOff(f"the connection broke off ({type(error).__name__})") from None
    return Response(response.status_code, response.headers, text, time.monotonic() - started)


def _whole_body(response: requests.Response, deadline: float) -> bytearray:
    body = bytearray()
    for chunk in response.iter_content(2**16):
        body += chunk
        if time.monotonic() > deadline:
            raise TimeoutError
        if len(body) > LARGEST_ANSWER:
            raise BrokenOff(f"the answer is larger than {LARGEST_ANSWER // 2**20} MB")
    return body
