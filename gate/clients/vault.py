"""Reading the values that a suite refers to, and writing a rotated one back."""

import json
import os
import threading
from collections.abc import Mapping

from gate.clients.aws import Aws
from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput, CallFailed, Throttled, Transient, Unmeasurable, suggest
from gate.model.values import Document, decoded
from gate.parsing.keys import squeezed
from gate.suite.identities import Reference

_SYNONYMS = {"token_endpoint": ("token_url",), "scope": ("scopes",), "token": ("access_token",)}


class Vault:
    """The values that a suite refers to: environment variables, CDK's outputs and Secrets Manager's secrets."""

    def __init__(self, aws: Aws, region: str | None, outputs: Mapping[str, str]) -> None:
        self._aws, self._region, self._outputs = aws, region, outputs
        self._lock = threading.Lock()

    def read(self, reference: Reference | str) -> str:
        if isinstance(reference, str):
            return reference
        if reference.env:
            if not (value := os.environ.get(reference.env, "").strip()):
                raise BadInput(
                    f"The variable {reference.env} is empty. Set it under the step's env; forks get no secrets."
                )
            return value
        if reference.output:
            if reference.output not in (outputs := self._outputs):
                raise BadInput(f"cdk-outputs holds no output {reference.output}. {suggest(reference.output, outputs)}")
            return outputs[reference.output]
        secret_id = str(reference.secret)
        if not reference.key:
            return self._text(secret_id).strip()
        content = self.content(secret_id)
        if not content.get(reference.key):
            raise BadInput(f"The secret {secret_id} has no key {reference.key}. {suggest(reference.key, content)}")
        return str(content[reference.key])

    def content(self, secret_id: str) -> Document:
        content = decoded(self._text(secret_id))
        if not isinstance(content, dict):
            raise BadInput(
                f'The secret {secret_id} should be JSON, such as {{"client_id": "...", "client_secret": "..."}}.'
            )
        return content

    def write(self, reference: Reference, value: str) -> None:
        secret_id = str(reference.secret)
        aws = Aws(self._region_of(secret_id), Cancellation())  # a cancelled run must still save the only valid token
        with self._lock:
            if reference.key:
                stored = json.loads(aws.call("secretsmanager", "get_secret_value", SecretId=secret_id)["SecretString"])
                value = json.dumps(stored | {reference.key: value})
            aws.call("secretsmanager", "put_secret_value", SecretId=secret_id, SecretString=value)

    def _region_of(self, secret_id: str) -> str | None:
        return secret_id.split(":")[3] if secret_id.startswith("arn:") and secret_id.count(":") > 3 else self._region

    def _text(self, secret_id: str) -> str:
        region = self._region_of(secret_id)
        aws = self._aws if region == self._region else Aws(region, self._aws.cancellation)
        try:
            return str(aws.call("secretsmanager", "get_secret_value", SecretId=secret_id).get("SecretString", ""))
        except (Transient, Throttled) as error:
            raise Unmeasurable(str(error)) from None
        except CallFailed as error:
            raise BadInput(f"The secret {secret_id} cannot be read: {error} Check its name and region.") from None


def key_for(field: str, content: Document) -> str | None:
    """The key under which a JSON secret holds a field, however it spells it."""
    wanted = {squeezed(name) for name in (field, *_SYNONYMS.get(field, ()))}
    return next((key for key, value in content.items() if squeezed(key) in wanted and value), None)
