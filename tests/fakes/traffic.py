"""Sessions that have already happened, with batch and online evaluation over them."""

import json
import re
import secrets
import time
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache

import botocore.session

from tests.fakes.cloud import GROUP
from tests.fakes.server import Response, aws_error

START, JOB = "/evaluations/batch-evaluate", "/evaluations/batch-evaluate/([^/]+)"
RESULTS = "/aws/bedrock-agentcore/evaluations/batch-evaluations/results/default"


@dataclass
class Past:
    """One session, and what the judges make of it."""

    score: float = 1
    turns: int = 1
    tools: int = 1
    error: str | None = None
    silent: bool = False  # it fails, and leaves no record
    ended: float = field(default_factory=lambda: time.time() - 1800)


@cache
def _shape(operation):
    return botocore.session.get_session().get_service_model("bedrock-agentcore").operation_model(operation).input_shape


def violations(value, shape, where=""):
    """Maximum sizes and patterns, which botocore's own validation leaves to the service."""
    limits = shape.metadata
    if shape.type_name in ("list", "string") and not limits.get("min", 0) <= len(value) <= limits.get("max", 1e9):
        yield f"{where} has the wrong size"
    if shape.type_name == "string" and not re.fullmatch(limits.get("pattern", ".*"), value, re.S):
        yield f"{where} does not match its pattern"
    for name, member in value.items() if shape.type_name == "structure" else ():
        yield from violations(member, shape.members[name], f"{where}.{name}")
    for member in value if shape.type_name == "list" else ():
        yield from violations(member, shape.member, where)


def records(session, past, evaluator, **extra):
    name = evaluator if evaluator.startswith("Builtin.") else evaluator.rpartition("-")[0]
    level = "Span" if "Tool" in name else "Session" if "Goal" in name or "Trajectory" in name else "Trace"
    outcome = {"gen_ai.evaluation.score.value": past.score, "gen_ai.evaluation.explanation": f"Judged {past.score}."}
    if past.error:
        outcome = {"error": 1, "error.type": past.error, "error.message": "It said: tea for two"}
    for number in range({"Span": past.tools, "Session": 1, "Trace": past.turns}[level] * (not past.silent)):
        attributes = {
            "gen_ai.evaluation.name": name,
            "session.id": session,
            "gen_ai.response.id": f"{number:032x}",
            "aws.bedrock_agentcore.evaluator.arn": f"arn:aws:bedrock-agentcore:::evaluator/{evaluator}",
            "aws.bedrock_agentcore.evaluation_level": level,
        }
        yield json.dumps({"name": "gen_ai.evaluation.result", "attributes": attributes | outcome} | extra)


class Traffic:
    def __init__(self, cloud):
        self.sessions, self.jobs, self.requests, self.configs, self.online = {}, {}, [], {}, {}
        self.status, self.polls_to_finish, self.lost_records, self.late_reads = "COMPLETED", 1, 0, 0
        self.most_at_once, self._queries = 0, {}
        cloud.on(START, self._start)
        cloud.on(JOB, self._job)
        cloud.on(f"{JOB}/stop", lambda _, job: self.jobs[job].update(polls=0, stopped=True) or {})
        cloud.on("GetLogEvents", self._log)
        cloud.on("StartQuery", self._list_sessions)
        cloud.on("GetQueryResults", lambda call: self._queries.get(call.body["queryId"]))
        cloud.on("FilterLogEvents", self._online_results)
        cloud.on(
            "/online-evaluation-configs/(.*)",
            lambda _, name: self.configs.get(name) or aws_error(404, "ResourceNotFoundException"),
        )

    def add(self, count, prefix="session", **past):
        ids = [f"{prefix}-{number:05}" for number in range(count)]
        self.sessions |= {session: Past(**past) for session in ids}
        return ids

    def _list_sessions(self, call):
        asked = call.body
        if "stats " not in asked["queryString"]:
            return None
        mine = asked["logGroupName"] == GROUP and '"shop.DEFAULT"' in asked["queryString"]
        rows = [
            [{"field": "attributes.session.id", "value": name}, {"field": "ended", "value": f"{past.ended * 1e9:.16E}"}]
            for name, past in self.sessions.items()
            if mine and asked["startTime"] <= past.ended <= asked["endTime"]
        ]
        most = int(re.search(r"limit (\d+)", asked["queryString"])[1])
        self._queries[query := secrets.token_hex(8)] = {"status": "Complete", "results": rows[:most]}
        return {"queryId": query}

    def _start(self, call):
        if wrong := list(violations(call.body, _shape("StartBatchEvaluation"))):
            return aws_error(400, "ValidationException", wrong[0])
        self.requests.append(call.body)
        wanted = call.body["dataSourceConfig"]["cloudWatchLogs"]["filterConfig"]
        ids = wanted["sessionIds"]
        start, end = (datetime.fromisoformat(wanted["timeRange"][key]).timestamp() for key in ("startTime", "endTime"))
        found = {name: past for name, past in self.sessions.items() if start <= past.ended < end}
        sessions = {name: found.get(name, Past(error="JobProcessorCustomerException")) for name in ids}
        lines = {
            e["evaluatorId"]: [
                line for name, past in sessions.items() for line in records(name, past, e["evaluatorId"])
            ]
            for e in call.body["evaluators"]
        }
        failed = sum(bool(past.error or past.silent) for past in sessions.values())
        counts = {
            "totalNumberOfSessions": len(ids),
            "numberOfSessionsCompleted": len(ids) - failed,
            "numberOfSessionsFailed": failed,
            "evaluatorSummaries": [{"evaluatorId": e, "totalEvaluated": len(own)} for e, own in lines.items()],
        }
        job = f"{call.body['batchEvaluationName']}-{secrets.token_hex(5)}"
        log = [line for own in lines.values() for line in own][self.lost_records :]
        self.jobs[job] = {"polls": self.polls_to_finish, "counts": counts, "log": log}
        self.most_at_once = max(self.most_at_once, len(self.jobs))
        return Response({"batchEvaluationId": job}, 202)

    def _job(self, call, name):
        job = self.jobs[name]
        if call.method == "DELETE":
            return aws_error(409, "ConflictException") if job["polls"] > 0 else self.jobs.pop(name) and {}
        job["polls"] -= 1
        place = {"cloudWatchConfig": {"logGroupName": RESULTS, "logStreamName": f"run-{name}"}}
        status = "IN_PROGRESS" if job["polls"] >= 0 else self.status
        return {"batchEvaluationId": name, "status": status, "outputConfig": place, "evaluationResults": job["counts"]}

    def _log(self, call):
        if self.late_reads:
            self.late_reads -= 1
            return aws_error(400, "ResourceNotFoundException")
        log = self.jobs[call.body["logStreamName"].removeprefix("run-")]["log"]
        if "nextToken" not in call.body:
            return {"events": [], "nextForwardToken": "f/0"}  # an empty page that is not the last
        page = log[(start := int(call.body["nextToken"][2:])) : start + 700]
        return {"events": [{"message": line} for line in page], "nextForwardToken": f"f/{start + len(page)}"}

    def watch(self, name, service, sessions, evaluators=("Builtin.GoalSuccessRate", "Builtin.Correctness"), **config):
        """An online evaluation that has judged these sessions."""
        self.configs[name] = {
            "onlineEvaluationConfigId": name,
            "status": "ACTIVE",
            "executionStatus": "ENABLED",
            "rule": {"samplingConfig": {"samplingPercentage": 10}},
            "dataSourceConfig": {"cloudWatchLogs": {"serviceNames": [service], "logGroupNames": [GROUP]}},
            "evaluators": [{"evaluatorId": evaluator} for evaluator in evaluators],
        } | config
        self.online[f"/aws/bedrock-agentcore/evaluations/results/{name}"] = events = [
            {"timestamp": int(self.sessions[session].ended * 1000), "message": line}
            for session in sessions
            for evaluator in evaluators
            for line in records(session, self.sessions[session], evaluator, onlineEvaluationConfigId=name)
        ]
        return events

    def _online_results(self, call):
        asked = call.body
        if not (events := self.online.get(asked["logGroupName"])):
            return aws_error(400, "ResourceNotFoundException")
        start = int(asked.get("nextToken", 0))
        page = [e for e in events[start : start + 1000] if asked["startTime"] <= e["timestamp"] <= asked["endTime"]]
        return {"events": page} | ({"nextToken": str(start + 1000)} if start + 1000 < len(events) else {})
