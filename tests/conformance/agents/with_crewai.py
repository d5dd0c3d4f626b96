"""The support agent in CrewAI."""

import shop
from crewai import LLM, Agent, Crew, Task
from crewai.tools import tool


def _crew(role, instructions, tools, output=None, stream=False):
    if shop.MODEL_API == "bedrock":
        model = LLM(model=f"bedrock/{shop.BEDROCK_MODEL}")
    else:
        model = LLM(model=f"openai/{shop.MODEL}", base_url=shop.MODEL_URL)
    agent = Agent(role=role, goal="Help the customer.", backstory=instructions, llm=model, tools=[*map(tool, tools)])
    task = Task(description="{question}", expected_output="A short answer.", agent=agent, output_pydantic=output)
    return Crew(agents=[agent], tasks=[task], stream=stream)


def ask_billing(question: str) -> str:
    """Ask the billing agent."""
    return _crew("billing", shop.BILLING, shop.BILLING_TOOLS).kickoff({"question": question}).raw


def _kickoff(payload, context, stream):
    output = shop.Summary if shop.wants_summary(payload) else None
    crew = _crew("support", shop.SUPPORT, [*shop.SUPPORT_TOOLS, ask_billing], output, stream)
    return crew.kickoff({"question": shop.with_history(payload, context)})


def whole(payload, context):
    result = _kickoff(payload, context, stream=False)
    return {"result": result.pydantic or result.raw}


def chunks(payload, context):
    yield from _kickoff(payload, context, stream=True)
