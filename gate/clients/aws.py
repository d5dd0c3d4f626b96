"""AWS clients, made on first use, and their errors in the gate's own terms."""

import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, nullcontext
from functools import cache, cached_property
from typing import Any

from gate.clients.pacing import Cancellation, RateLimiter
from gate.model.errors import BadInput, CallFailed, GateError, NotFound, Throttled, Transient, Unmeasurable
from gate.model.values import Document

CONTROL = "bedrock-agentcore-control"
CONNECTIONS = 200
READ_TIMEOUTS = {"bedrock-agentcore": 330, "bedrock-runtime": 330}  # a Lambda evaluator may run for 300 s
CALLS_A_SECOND = {"start_query": 10, "get_query_results": 10, "filter_log_events": 5, "start_batch_evaluation": 3}
_BAD_CREDENTIALS = ("UnrecognizedClient", "InvalidClientTokenId", "InvalidAccessKeyId", "ExpiredToken", "Signature")
_THROTTLING = ("Throttl", "TooManyRequests", "LimitExceeded", "QuotaExceeded", "SlowDown")
_IAM_ACTIONS = {"s3:ListObjectsV2": "s3:ListBucket", "bedrock:Converse": "bedrock:InvokeModel"}  # where they differ
_GET_CREDENTIALS = "Run aws-actions/configure-aws-credentials before this step, or set AWS_PROFILE on your own machine."


class Denied(Unmeasurable):
    """The AWS identity lacks a permission."""


@cache
def _service_models() -> Any:
    """The service models, which every session shares, since reading them is most of the cost of a client."""
    from botocore.loaders import create_loader

    return create_loader()


class Aws:
    """The AWS services of one region."""

    def __init__(self, region: str | None, cancellation: Cancellation) -> None:
        self.cancellation = cancellation
        self._region = region or os.environ.get("AWS_REGION") or None  # botocore reads only AWS_DEFAULT_REGION
        self._clients: dict[str, Any] = {}
        self._paces: dict[str, RateLimiter] = {}
        self._lock = threading.RLock()

    @cached_property
    def _session(self) -> Any:
        import boto3
        import botocore.session

        core = botocore.session.Session()
        core.register_component("data_loader", _service_models())
        return boto3.Session(region_name=self._region, botocore_session=core)

    def client(self, service: str) -> Any:
        from botocore.config import Config
        from botocore.exceptions import BotoCoreError

        with self._lock:
            if service not in self._clients:
                # Retrying is left to RateLimiter, which knows about quotas and cancellation.
                config = Config(
                    retries={"total_max_attempts": 1},
                    connect_timeout=10,
                    read_timeout=READ_TIMEOUTS.get(service, 60),
                    max_pool_connections=CONNECTIONS,
                    tcp_keepalive=True,
                )
                try:
                    self._clients[service] = self._session.client(service, config=config)
                except (BotoCoreError, ValueError) as error:
                    raise BadInput(f"AWS is not set up: {error} Set AWS_REGION. {_GET_CREDENTIALS}") from None
            return self._clients[service]

    def close(self) -> None:
        with self._lock:
            for client in self._clients.values():
                client.close()

    def in_region(self, region: str | None) -> AbstractContextManager["Aws"]:
        """The services of a region that may be another one, for the length of a `with` block."""
        return nullcontext(self) if region in (None, self._region) else closing(Aws(region, self.cancellation))

    def region(self, service: str) -> str:
        return str(self.client(service).meta.region_name)

    def credentials(self) -> Any:
        with self._lock:
            credentials = self._session.get_credentials()
        if credentials is None:
            raise BadInput(f"There are no AWS credentials. {_GET_CREDENTIALS}")
        return credentials.get_frozen_credentials()

    def call(self, service: str, operation: str, /, **parameters: Any) -> Document:
        """One operation, paced and retried."""
        pace = self._paces.setdefault(operation, RateLimiter(self.cancellation, CALLS_A_SECOND.get(operation, 50)))
        return pace.call(lambda: self.attempt(service, operation, **parameters))

    def pages(self, service: str, operation: str, key: str, /, **parameters: Any) -> Iterator[Document]:
        """The items under `key`, over every page of an operation that pages by nextToken."""
        while True:
            page = self.call(service, operation, **parameters)
            yield from page.get(key, [])
            if not page.get("nextToken"):
                return
            parameters["nextToken"] = page["nextToken"]

    def attempt(self, service: str, operation: str, /, **parameters: Any) -> Document:
        from botocore import exceptions, parsers

        client = self.client(service)
        action = f"{client.meta.service_model.signing_name}:{client.meta.method_to_api_mapping[operation]}"
        try:
            return dict(getattr(client, operation)(**parameters))
        except exceptions.ClientError as error:
            details, status = error.response["Error"], error.response["ResponseMetadata"]["HTTPStatusCode"]
            raise failure(action, status, details.get("Code") or str(status), details.get("Message", "")) from None
        except (exceptions.ConnectionError, exceptions.HTTPClientError, parsers.ResponseParserError) as error:
            raise Transient(f"{action} got no usable answer: {error}") from None
        except exceptions.ParamValidationError as error:
            raise CallFailed(f"{action} cannot take this request.", detail=str(error)) from None
        except exceptions.BotoCoreError as error:
            raise BadInput(f"{action} cannot be called: {error}. {_GET_CREDENTIALS}") from None


def failure(action: str, status: int, code: str, message: str) -> GateError:
    """The gate's own error for one that AWS answered."""
    said = f"{action} answered {code}: {message}".rstrip(". ") + "."
    if any(part in code for part in _BAD_CREDENTIALS):
        return BadInput(f"{said} The AWS credentials are wrong or have expired. {_GET_CREDENTIALS}", code=code)
    if status in (402, 429) or any(part in code for part in _THROTTLING):
        return Throttled(said, code=code)
    if status in (401, 403) or "AccessDenied" in code:
        needed = _IAM_ACTIONS.get(action, action)
        return Denied(f"{said} Allow {needed} for the role that runs the gate; see docs/iam.md.", code=code)
    if status == 404 or "NotFound" in code:
        return NotFound(said, code=code)
    if status >= 500 or "Retryable" in code:
        return Transient(said, code=code)
    return CallFailed(f"{action} answered {code}.", detail=message, code=code)  # the message may quote the request
