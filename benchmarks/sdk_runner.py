"""The AgentCore SDK's dataset runner, with its defaults, on suite.json. benchmarks.race starts it."""

import json
import sys

import boto3
from bedrock_agentcore import evaluation

from gate.config.runtime import Runtime
from gate.judges.catalogue import parse_choices


def main(runtime: Runtime) -> None:
    client = boto3.client("bedrock-agentcore")

    def ask(turn: evaluation.AgentInvokerInput) -> evaluation.AgentInvokerOutput:
        payload = json.dumps({"prompt": turn.payload})
        answer = client.invoke_agent_runtime(
            agentRuntimeArn=runtime.arn, runtimeSessionId=turn.session_id, payload=payload
        )
        return evaluation.AgentInvokerOutput(agent_output=json.load(answer["response"]))

    evaluators = evaluation.EvaluatorConfig(evaluator_ids=[choice.id for choice in parse_choices([])])
    evaluation.OnDemandEvaluationDatasetRunner(region=runtime.region).run(
        evaluation.EvaluationRunConfig(evaluator_config=evaluators),
        evaluation.FileDatasetProvider("suite.json").get_dataset(),
        ask,
        evaluation.CloudWatchAgentSpanCollector(runtime.log_group, runtime.region),
    )


if __name__ == "__main__":
    main(Runtime.at(sys.argv[1]))
