"""Finding out whether a permission is held: by a call that changes nothing and runs nothing, or else by simulation."""

import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import cached_property

from gate.clients.aws import CONTROL, Aws, Denied
from gate.clients.insights import Insights
from gate.doctor.diagnosis import Diagnosis, DiagnosisState
from gate.doctor.permissions import Permission
from gate.model.errors import GateError, NotFound
from gate.traces.ids import Ids

Names = Mapping[str, str]
_DATA = "bedrock-agentcore"
_NOTHING = "agentcore_eval_doctor-0000000000"  # the id of nothing that exists
_UNKNOWN_PART = re.compile(r"\?|:\*:|:project/\*")  # a secret's suffix, a profile's regions, or a Bedrock project


def _query_results(aws: Aws, names: Names) -> None:
    try:
        query = Insights(aws, names["group"]).probe()
    except GateError as error:
        raise GateError(str(error)) from None  # says nothing of this permission
    aws.call("logs", "get_query_results", queryId=query)


def _get_secret(aws: Aws, names: Names) -> None:
    with aws.in_region(names["secret_arn"].split(":")[3]) as regional:
        regional.call("secretsmanager", "get_secret_value", SecretId=names["secret"])


def _of_dataset(operation: str, **parameters: object) -> Callable[[Aws, Names], object]:
    def probe(aws: Aws, names: Names) -> None:
        with aws.in_region(names["region"]) as regional:
            regional.call(CONTROL, operation, datasetId=names["dataset"], **parameters)

    return probe


def _calling(service: str, operation: str, **parameters: object) -> Callable[[Aws, Names], object]:
    """A probe that makes one call. Its parameters are filled in like the table's resources."""
    return lambda aws, names: aws.call(
        service, operation, **{k: v.format_map(names) if isinstance(v, str) else v for k, v in parameters.items()}
    )


def _get_object(aws: Aws, names: Names) -> None:
    key = names.get("key", f"{names.get('prefix')}*").replace("*", _NOTHING)
    try:
        aws.call("s3", "head_object", Bucket=names["bucket"], Key=key)
    except Denied as error:
        raise GateError(str(error)) from None  # the answer for a missing object too, if the bucket may not be listed


def _stop_session(aws: Aws, names: Names) -> None:
    runtime = {"agentRuntimeArn": names["arn"], "qualifier": names["qualifier"]}
    aws.call(_DATA, "stop_runtime_session", runtimeSessionId=Ids().session(), **runtime)


_CALLS: dict[str, Callable[[Aws, Names], object]] = {
    "GetAgentRuntime": _calling(CONTROL, "get_agent_runtime", agentRuntimeId="{runtime}"),
    "GetAgentRuntimeEndpoint": _calling(
        CONTROL, "get_agent_runtime_endpoint", agentRuntimeId="{runtime}", endpointName="{qualifier}"
    ),
    "GetHarness": _calling(CONTROL, "get_harness", harnessId="{harness}"),
    "GetHarnessEndpoint": _calling(CONTROL, "get_harness_endpoint", harnessId="{harness}", endpointName="{qualifier}"),
    "GetDataset": _of_dataset("get_dataset"),
    "ListDatasetExamples": _of_dataset("list_dataset_examples", maxResults=1),
    "StopRuntimeSession": _stop_session,
    "StartQuery": lambda aws, names: Insights(aws, names["group"]).probe(),
    "GetQueryResults": _query_results,
    "DescribeLogGroups": _calling("logs", "describe_log_groups", limit=1),
    "FilterLogEvents": _calling("logs", "filter_log_events", logGroupName="{group}", startTime=0, endTime=1, limit=1),
    "GetTraceSegmentDestination": _calling("xray", "get_trace_segment_destination"),
    "GetEvaluator": _calling(CONTROL, "get_evaluator", evaluatorId="{evaluator}"),
    "GetFunction": _calling("lambda", "get_function", FunctionName="{function_arn}"),
    "GetSecretValue": _get_secret,
    "GetObject": _get_object,
    "ListBucket": _calling("s3", "list_objects_v2", Bucket="{bucket}", MaxKeys=1),
    "ListMemoryRecords": _calling(
        _DATA, "list_memory_records", memoryId="{memory}", namespace="{namespace}", maxResults=1
    ),
    "GetBatchEvaluation": _calling(_DATA, "get_batch_evaluation", batchEvaluationId=_NOTHING),
    "GetOnlineEvaluationConfig": _calling(CONTROL, "get_online_evaluation_config", onlineEvaluationConfigId="{config}"),
}


class Prober:
    """Checks a principal's permissions one at a time."""

    def __init__(self, aws: Aws, principal: str | None, *, is_caller: bool) -> None:
        """Only the caller's permissions can be tried. Another role's are all simulated."""
        self._aws, self._principal, self._is_caller = aws, principal, is_caller
        self._cannot_simulate = None if principal else "it is not known whose credentials these are."

    def check(self, permission: Permission) -> Diagnosis:
        call = _CALLS.get(permission.action.partition(":")[2]) if self._is_caller else None
        if call:
            try:
                call(self._aws, permission.names)
                return _finding(DiagnosisState.OK, permission)
            except Denied:
                return _finding(DiagnosisState.PROBLEM, permission, "is denied")
            except GateError as error:
                if error.code == "NoSuchBucket":
                    return Diagnosis(
                        DiagnosisState.PROBLEM, permission.action, f"There is no bucket {permission.names['bucket']}."
                    )
                if isinstance(error, NotFound) and error.code != "UnknownOperationException":
                    return _finding(DiagnosisState.OK, permission)  # AWS looks only after it has authorised
        return self._simulate(permission)

    @cached_property
    def _source(self) -> str | None:
        """The principal's ARN as the simulator needs it: a session's ARN lacks its role's path."""
        front, assumed, rest = str(self._principal).partition(":assumed-role/")
        if not assumed:
            return self._principal
        name = rest.partition("/")[0]
        with suppress(GateError):
            return str(self._aws.call("iam", "get_role", RoleName=name)["Role"]["Arn"])
        return f"{front.replace(':sts:', ':iam:')}:role/{name}"

    def _simulate(self, permission: Permission) -> Diagnosis:
        results = []
        try:
            for resource in () if self._cannot_simulate else permission.resources:
                asked = {"ActionNames": [permission.action], "ResourceArns": [resource]}
                answer = self._aws.call("iam", "simulate_principal_policy", PolicySourceArn=self._source, **asked)
                results += answer["EvaluationResults"]
        except Denied:
            self._cannot_simulate = "it can only be simulated, and that needs iam:SimulatePrincipalPolicy."
        except GateError as error:
            self._cannot_simulate = str(error)
        if len(results) < len(permission.resources):
            return _finding(
                DiagnosisState.UNKNOWN, permission, self._cannot_simulate or "IAM's simulation gave no result."
            )
        if missing := {key for result in results for key in result.get("MissingContextValues", ())}:
            return _finding(DiagnosisState.UNKNOWN, permission, f"the policies depend on {', '.join(sorted(missing))}.")
        decisions = {result["EvalDecision"] for result in results}
        if decisions == {"allowed"}:
            return _finding(DiagnosisState.OK, permission, "by simulation")
        if "explicitDeny" in decisions:
            return _finding(DiagnosisState.PROBLEM, permission, "is explicitly denied. Remove that Deny")
        if any(_UNKNOWN_PART.search(resource) for resource in permission.resources):
            return _finding(
                DiagnosisState.UNKNOWN, permission, "no policy covers this pattern, but one may name the exact ARN."
            )
        return _finding(DiagnosisState.PROBLEM, permission, "is allowed by none of the role's policies")


def _finding(state: DiagnosisState, permission: Permission, why: str = "") -> Diagnosis:
    where = " and ".join(permission.resources)
    short = permission.resources[-1].split(":", 5)[-1]
    text = {
        DiagnosisState.OK: f"on {short}{why and f', {why}'}",
        DiagnosisState.UNKNOWN: f"on {short}: {why}",
        DiagnosisState.PROBLEM: f"{why}. Allow it on {where}",
    }[state]
    return Diagnosis(state, permission.action, text)
