"""Probes of AgentCore Evaluations."""

import json
import os
import secrets
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any

import requests
from botocore.exceptions import ClientError

from gate.engine.traffic.records import ResultRecord, records_in
from gate.engine.traffic.window import LONGEST_WINDOW
from proof.finding import Finding, decided, not_tested
from proof.stage import REQUEST_TIMEOUT, Conversation, Document, Stage

EXAMPLE = Path("examples/assistant")
CORRECTNESS = "Builtin.Correctness"
ANSWERS = {"What is 17 * 23?": "391", "What is 12 * 12?": "144"}
DIMENSIONS = {"brevity": "Is the reply short?", "courtesy": "Is the reply polite?"}
EVALUATOR_PREFIX = "assistant_proof_"


def evaluator_arn(stage: Stage) -> Finding:
    """Evaluate is called with the whole role, and then with a session that is granted only the regional ARN."""
    spans = stage.tapped_spans(stage.converse(next(iter(ANSWERS))).session_id)
    request = {"evaluatorId": "Builtin.GoalSuccessRate", "evaluationInput": {"sessionSpans": spans}}
    stage.client("bedrock-agentcore").evaluate(**request)
    resource = f"arn:{stage.partition}:bedrock-agentcore:{stage.region}:{stage.account}:evaluator/Builtin.*"
    narrowed = _client_that_may_evaluate(stage, resource)
    try:
        narrowed.evaluate(**request)
    except narrowed.exceptions.AccessDeniedException as error:
        return decided(False, str(error))
    return decided(True, "Evaluate worked for a session that was granted only the regional ARN.")


def _client_that_may_evaluate(stage: Stage, resource: str) -> Any:
    """The workflow's role is assumed once more, under a session policy."""
    identity = requests.get(
        os.environ["ACTIONS_ID_TOKEN_REQUEST_URL"],
        params={"audience": "sts.amazonaws.com"},
        headers={"Authorization": f"Bearer {os.environ['ACTIONS_ID_TOKEN_REQUEST_TOKEN']}"},
        timeout=REQUEST_TIMEOUT,
    )
    identity.raise_for_status()
    statement = {"Effect": "Allow", "Action": "bedrock-agentcore:Evaluate", "Resource": resource}
    keys = stage.client("sts").assume_role_with_web_identity(
        RoleArn=os.environ["ROLE_ARN"],
        RoleSessionName="proof",
        WebIdentityToken=identity.json()["value"],
        Policy=json.dumps({"Version": "2012-10-17", "Statement": [statement]}),
    )["Credentials"]
    return stage.client(
        "bedrock-agentcore",
        aws_access_key_id=keys["AccessKeyId"],
        aws_secret_access_key=keys["SecretAccessKey"],
        aws_session_token=keys["SessionToken"],
    )


def batch_turns(stage: Stage) -> Finding:
    """Two equal sessions get the same ground truth, one in reverse. Only matching by position fails that one."""
    in_order, in_reverse = stage.converse(*ANSWERS), stage.converse(*ANSWERS)
    turns = [{"input": {"prompt": prompt}, "expectedResponse": {"text": text}} for prompt, text in ANSWERS.items()]
    truths = [
        {"sessionId": conversation.session_id, "groundTruth": {"inline": {"turns": listed}}}
        for conversation, listed in ((in_order, turns), (in_reverse, turns[::-1]))
    ]
    records = _batch(stage, CORRECTNESS, [in_order, in_reverse], evaluationMetadata={"sessionMetadata": truths})
    forward, backward = (
        [record.result["value"] for record in records if record.session == conversation.session_id]
        for conversation in (in_order, in_reverse)
    )
    evidence = f"With the turns in order the scores were {forward}, and in reverse {backward}."
    if len(forward) != len(turns) or len(backward) != len(turns):
        return not_tested(f"Some turns were not scored. {evidence}")
    if min(forward) < 1 and min(backward) < 1:
        return not_tested(f"Neither session was judged right, so the agent may have erred. {evidence}")
    return decided(min(forward) == 1 and max(backward) < 1, evidence)


def batch_time_range(stage: Stage) -> Finding:
    """One session is scored with a short time range, and then with the longest that the gate sends."""
    conversations = [stage.converse(next(iter(ANSWERS)))]
    if not _batch(stage, CORRECTNESS, conversations):
        return not_tested("The batch job wrote no score, even with a short time range.")
    try:
        scores = _batch(stage, CORRECTNESS, conversations, timedelta(seconds=LONGEST_WINDOW))
    except stage.client("bedrock-agentcore").exceptions.ValidationException as error:
        return decided(False, str(error))
    return decided(bool(scores), f"With the longest time range, the job wrote {len(scores)} scores.")


def dimension_attribute(stage: Stage) -> Finding:
    with _evaluator_with_dimensions(stage) as evaluator_id:
        records = _batch(stage, evaluator_id, [stage.converse(next(iter(ANSWERS)))])
    if not records:
        return not_tested("The batch job wrote no score.")
    named = {str(record.result["evaluationDimensionName"]) for record in records}
    return decided(named == DIMENSIONS.keys(), f"The gate read the dimensions {sorted(named)} from the job's log.")


@contextmanager
def _evaluator_with_dimensions(stage: Stage) -> Iterator[str]:
    steps = [{"value": value, "label": label, "definition": label} for value, label in enumerate(("No", "Yes"))]
    dimensions = [
        {"dimensionName": name, "dimensionInstruction": question, "dimensionRatingScale": {"numerical": steps}}
        for name, question in DIMENSIONS.items()
    ]
    model = json.loads((EXAMPLE / "cdk.json").read_bytes())["context"]["model"]
    judge = {
        "instructions": "Judge the reply {assistant_turn}, which follows {context}.",
        "ratingScale": {"multiDimensional": dimensions},
        "modelConfig": {"bedrockEvaluatorModelConfig": {"modelId": model}},
    }
    control = stage.client("bedrock-agentcore-control")
    evaluator_id = control.create_evaluator(
        evaluatorName=f"{EVALUATOR_PREFIX}{secrets.token_hex(4)}", level="TRACE", evaluatorConfig={"llmAsAJudge": judge}
    )["evaluatorId"]
    try:
        stage.timing.poll(lambda: control.get_evaluator(evaluatorId=evaluator_id)["status"] == "ACTIVE", 60)
        yield evaluator_id
    finally:
        with _warning_if_left(f"The evaluator {evaluator_id}"):
            control.delete_evaluator(evaluatorId=evaluator_id)


def _batch(
    stage: Stage,
    evaluator_id: str,
    conversations: Sequence[Conversation],
    look_back: timedelta = timedelta(hours=2),
    **more: Document,
) -> list[ResultRecord]:
    """The scores that a batch job gives these sessions, as the gate reads them from its log."""
    if not all(map(stage.reaches_cloudwatch, conversations)):
        raise TimeoutError("The sessions did not reach CloudWatch.")
    now = datetime.now(UTC)
    source = {
        "serviceNames": [stage.service_name],
        "logGroupNames": stage.log_groups,
        "filterConfig": {
            "sessionIds": [conversation.session_id for conversation in conversations],
            "timeRange": {"startTime": now - look_back, "endTime": now},
        },
    }
    service = stage.client("bedrock-agentcore")
    job_id = service.start_batch_evaluation(
        batchEvaluationName=f"agentcore_eval_{secrets.token_hex(8)}",
        evaluators=[{"evaluatorId": evaluator_id}],
        dataSourceConfig={"cloudWatchLogs": source},
        **more,
    )["batchEvaluationId"]

    def ended() -> Document:
        job = service.get_batch_evaluation(batchEvaluationId=job_id)
        return {} if job["status"] in ("PENDING", "IN_PROGRESS") else dict(job)

    try:
        if not (job := stage.timing.poll(ended, stage.timing.batch)):
            service.stop_batch_evaluation(batchEvaluationId=job_id)
            raise TimeoutError(f"The batch job took more than {stage.timing.batch} s.")
        return _scores_of(stage, job)
    finally:
        with _warning_if_left(f"The batch job {job_id}"):
            service.delete_batch_evaluation(batchEvaluationId=job_id)


def _scores_of(stage: Stage, job: Document) -> list[ResultRecord]:
    logs, place = stage.client("logs"), job["outputConfig"]["cloudWatchConfig"]

    def read() -> list[ResultRecord]:
        request = {"logGroupName": place["logGroupName"], "logStreamName": place["logStreamName"]}
        events: list[Document] = []
        try:
            while True:  # the same token twice is the end
                page = logs.get_log_events(startFromHead=True, **request)
                events += page["events"]
                if page["nextForwardToken"] == request.get("nextToken"):
                    return list(records_in(events))
                request["nextToken"] = page["nextForwardToken"]
        except logs.exceptions.ResourceNotFoundException:
            return []

    counts = [0]

    def has_settled() -> bool:
        counts.append(len(read()))
        return counts[-1] == counts[-2] > 0

    stage.timing.poll(has_settled, stage.timing.ingestion)
    return [record for record in read() if record.result["value"] is not None]


@contextmanager
def _warning_if_left(what: str) -> Iterator[None]:
    try:
        yield
    except ClientError as error:
        print(f"::warning::{what} could not be deleted ({error.response['Error']['Code']}). Delete it by hand.")
