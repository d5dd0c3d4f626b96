"""Publishing a package as a Lambda version, and that version as an evaluator. Neither is ever changed afterwards."""

import base64
import hashlib
import re
import time
from dataclasses import dataclass
from pathlib import Path

from gate.clients.aws import CONTROL, Aws
from gate.deploy.package import HANDLER, opened
from gate.model.errors import BadInput, NotFound, Unmeasurable
from gate.model.values import Document

SECONDS = 60
MEGABYTES = 1024  # Lambda gives processor time in proportion, and a cold start is all processor time
PATIENCE = 300
_WAITING = ("Pending", "InProgress", "CREATING", "UPDATING")


@dataclass(frozen=True)
class Registration:
    """The publishing of one named evaluator's function, version and evaluator."""

    aws: Aws
    name: str

    def __post_init__(self) -> None:
        if not re.fullmatch(r"[a-zA-Z][a-zA-Z0-9_]{0,35}", self.name):
            raise BadInput(
                f"The name {self.name!r} should be a letter and up to 35 more letters, digits or underscores."
            )

    @property
    def _function(self) -> dict[str, str]:
        return {"FunctionName": f"agentcore-eval-{self.name}"}

    def publish(self, package: Path, role: str | None) -> Document:
        """The version that holds this code. Lambda gives the last one again if nothing changed."""
        _, target = opened(package)
        code = package.read_bytes()
        settings = {"Runtime": f"python{target.python}"} | ({"Role": role} if role else {})
        try:
            current = self._settled()
        except NotFound:
            self._create(code, {**settings, "Architectures": [target.architecture]})
        else:
            if current.get("Handler") != HANDLER:
                raise BadInput(f"{current['FunctionName']} exists and is not this evaluator. Choose another name.")
            if any(current.get(key) != value for key, value in settings.items()):
                self._lambda("update_function_configuration", **settings)
                self._settled()
            self._lambda("update_function_code", ZipFile=code, Architectures=[target.architecture])
        self._settled(must_work=True)
        return self._lambda("publish_version", CodeSha256=base64.b64encode(hashlib.sha256(code).digest()).decode())

    def evaluator_for(self, version: Document, level: str) -> str:
        """The id of this version's own evaluator. Each has one, so a gate changes only when its workflow does."""
        name = f"{self.name}_{level[0].lower()}{version['Version']}"
        listed = self.aws.pages(CONTROL, "list_evaluators", "evaluators")
        found = next((evaluator for evaluator in listed if evaluator["evaluatorName"] == name), None)
        config = {"lambdaArn": version["FunctionArn"], "lambdaTimeoutInSeconds": SECONDS}
        found = found or self.aws.call(
            CONTROL,
            "create_evaluator",
            evaluatorName=name,
            level=level,
            evaluatorConfig={"codeBased": {"lambdaConfig": config}},
        )
        evaluator = self._wait(CONTROL, "get_evaluator", evaluatorId=found["evaluatorId"])
        runs = evaluator["evaluatorConfig"].get("codeBased", {}).get("lambdaConfig", {}).get("lambdaArn")
        if runs != version["FunctionArn"]:
            raise BadInput(f"The evaluator {name} exists and runs something else. Choose another name.")
        if evaluator["status"] != "ACTIVE":
            raise Unmeasurable(f"The evaluator {name} is {evaluator['status']}. Delete it, and register again.")
        return str(evaluator["evaluatorId"])

    def _create(self, code: bytes, settings: Document) -> None:
        if "Role" not in settings:
            raise BadInput("The function does not exist yet. Give --role, an execution role that Lambda may assume.")
        self._lambda(
            "create_function",
            Handler=HANDLER,
            Code={"ZipFile": code},
            Timeout=SECONDS,
            MemorySize=MEGABYTES,
            **settings,
        )

    def _lambda(self, operation: str, **parameters: object) -> Document:
        return self.aws.call("lambda", operation, **self._function, **parameters)

    def _settled(self, *, must_work: bool = False) -> Document:
        function = self._wait("lambda", "get_function_configuration", **self._function)
        if must_work and "Failed" in (function.get("State"), function.get("LastUpdateStatus")):
            reason = function.get("StateReason") or function.get("LastUpdateStatusReason")
            raise Unmeasurable(f"Lambda could not deploy {function['FunctionName']}: {reason}")
        return function

    def _wait(self, service: str, operation: str, **parameters: str) -> Document:
        deadline, pause = time.monotonic() + PATIENCE, 0.1
        while True:
            found = self.aws.call(service, operation, **parameters)
            if not any(found.get(key) in _WAITING for key in ("State", "LastUpdateStatus", "status")):
                return found
            if time.monotonic() > deadline:
                raise Unmeasurable(f"{self.name} was still not ready after {PATIENCE} s. Register it again later.")
            self.aws.cancellation.sleep(pause := min(pause * 2, 3))
