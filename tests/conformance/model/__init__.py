"""A scripted model on loopback, behind the APIs that the frameworks call."""

from tests.conformance.model import chat_completions, converse, responses

APIS = {"chat": chat_completions.answer, "bedrock": converse.answer, "responses": responses.answer}
