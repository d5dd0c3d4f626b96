"""Downloading a managed dataset."""

from itertools import islice

import orjson

from gate.clients.aws import CONTROL, Aws
from gate.config.managed_dataset import DRAFT, ManagedDataset
from gate.model.errors import BadInput, CallFailed, NotFound, Unmeasurable
from gate.suite.load import MOST_SCENARIOS

PAGE_SIZE = 1000


def download(aws: Aws, dataset: ManagedDataset) -> bytes:
    """The dataset's examples as JSON Lines."""
    with aws.in_region(dataset.region) as regional:
        try:
            return _examples(regional, dataset)
        except NotFound:
            raise BadInput(
                f"dataset: there is no managed dataset {dataset.id} with the version {dataset.version} in "
                f"{regional.region(CONTROL)}. Give its id or ARN, or the name under which this project deployed it."
            ) from None
        except CallFailed as error:
            raise Unmeasurable(f"The managed dataset {dataset.id} could not be read: {error}") from None


def _examples(aws: Aws, dataset: ManagedDataset) -> bytes:
    asked = {"datasetId": dataset.id, "datasetVersion": dataset.version}
    described = aws.call(CONTROL, "get_dataset", **asked)
    # A published version never changes, but a draft that is being written may hold only some of its examples.
    if dataset.version == DRAFT and described["status"] != "ACTIVE":
        raise Unmeasurable(
            f"The managed dataset {dataset.id} is {described['status']}, so its draft may be incomplete. "
            f"{described.get('failureReason') or 'Run again once it is ACTIVE.'}"
        )
    examples = aws.pages(CONTROL, "list_dataset_examples", "examples", maxResults=PAGE_SIZE, **asked)
    lines = []
    for example in islice(examples, MOST_SCENARIOS + 1):
        if example.get("scenario_id"):  # the author's id, which outlasts a new upload, stands for the service's
            example.pop("exampleId", None)
        lines.append(orjson.dumps(example, option=orjson.OPT_APPEND_NEWLINE))
    if not lines:
        raise BadInput(f"dataset: the version {dataset.version} of {dataset.id} holds no example. Add one.")
    return b"".join(lines)
