import hashlib
import json

import pytest
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest

from gate.clients.bundle import Clients
from gate.judges.session_spans import LARGEST_COPY, SessionSpans, send_evaluate
from gate.traces.session import read_session
from tests.fakes.cloud import EVALUATE
from tests.fakes.spans import StrandsTurn


@pytest.mark.parametrize("size", [1, LARGEST_COPY])
def test_the_request_is_the_one_that_botocore_would_send_and_its_signature_covers_the_spans(cloud, size):
    session = read_session("s", StrandsTurn("s", "Größe? 大小", "x" * size).documents)
    rest = {"evaluatorId": "Builtin.Correctness", "evaluationTarget": {"traceIds": [session.turns[0].trace_id]}}

    with Clients() as clients:
        send_evaluate(clients.aws, SessionSpans(session), **rest)
        spans = {"sessionSpans": list(session.documents)}
        clients.aws.attempt("bedrock-agentcore", "evaluate", evaluationInput=spans, **rest)
        signer = SigV4Auth(clients.aws.credentials(), "bedrock-agentcore", clients.aws.region("bedrock-agentcore"))

    ours, botocores = cloud.received(EVALUATE)
    signed = {
        name: ours.headers[name]
        for name in ("Content-Type", "X-Amz-Content-SHA256", "X-Amz-Date")
        if name in ours.headers
    }
    request = AWSRequest("POST", cloud.url + ours.path, signed, ours.raw)
    request.context["timestamp"] = signed["X-Amz-Date"]
    signature = signer.signature(signer.string_to_sign(request, signer.canonical_request(request)), request)
    assert ours.raw == botocores.raw
    assert signed.get("X-Amz-Content-SHA256") == (hashlib.sha256(ours.raw).hexdigest() if size > 1 else None)
    assert json.loads(ours.raw)["evaluationInput"] == spans
    assert ours.headers["Authorization"].endswith(f"Signature={signature}")
