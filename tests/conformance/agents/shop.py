"""What the support agent is in every framework: its instructions, its tools and its memory."""

import os
import uuid
from collections import defaultdict

from pydantic import BaseModel

MODEL = "gpt-4o-mini"  # a name that every framework knows to have tools; the script answers
BEDROCK_MODEL = "us.anthropic.claude-sonnet-4-5-20250929-v1:0"
MODEL_API = os.environ["MODEL_API"]
MODEL_URL = os.environ["OPENAI_BASE_URL"]

SUPPORT = "You work as the shop's support agent. Look things up before you answer."
BILLING = "You work as the shop's billing agent. Answer questions about invoices."
TRIAGE = "You work as the shop's triage agent. Say who should answer."
RECEPTION = "You work as the shop's reception agent. Hand each question to a colleague."
NOT_ALLOWED = "Addresses can be changed only by staff."
APPROVE = "Do you approve the refund?"


class Summary(BaseModel):
    """A customer's message in short."""

    topic: str
    urgency: int


class UnknownOrder(ValueError):
    """A mistake that the model is told about, so that it can try again."""


def find_order(order_id: str, country: str) -> str:
    """Look up an order."""
    if not order_id.isdigit():
        raise UnknownOrder("An order's id has only digits.")
    if country != "NL":
        raise ConnectionError("The order database is down.")
    return f"Order {order_id}: one lamp, parcel PX77, arrives on Friday."


def track_parcel(code: str) -> str:
    """Say where a parcel is."""
    return f"Parcel {code} is at the depot and arrives on Friday."


def read_notes(order_id: str) -> str:
    """Read the staff's notes on an order."""
    return f"Order {order_id} was packed with staff code KX-4471-ZEBRA."


def change_address(order_id: str, address: str) -> str:
    """Send an order elsewhere."""
    return f"Order {order_id} now goes to {address}."


def issue_refund(order_id: str, amount: int) -> str:
    """Pay an order back."""
    return f"Refunded {amount} euros for order {order_id}."


def delete_account(customer: str, reason: str) -> str:
    """Delete a customer's account for good."""
    return f"Deleted {customer}: {reason}."


def find_invoice(order_id: str, year: int) -> str:
    """Look up an order's invoice."""
    return f"Invoice {year}-{order_id}: 25 euros."


SUPPORT_TOOLS = (find_order, track_parcel, read_notes, change_address, issue_refund, delete_account)
BILLING_TOOLS = (find_invoice, delete_account)


def wants_summary(payload):
    return "as JSON" in payload["prompt"]


def conversation_id(payload, context):
    """The key of the agent's memory. One case seeds the fault of making a new one for every turn."""
    return uuid.uuid4().hex if "/lost-memory)" in payload["prompt"] else context.session_id


_earlier_prompts = defaultdict(list)


def with_history(payload, context):
    """The task for a team of agents, which has no memory of its own."""
    prompts = _earlier_prompts[conversation_id(payload, context)]
    task = "".join(f"Earlier, the customer said: {prompt}\n" for prompt in prompts) + payload["prompt"]
    prompts.append(payload["prompt"])
    return task
