import pytest

from gate.clients.models import ModelSettings
from gate.judges.admission.decision import Observed
from gate.judges.local import RECORD, admission
from gate.judges.local.admission import labelled_questions
from tests.fakes.judges import Judges, failing_on
from tests.judges.evidence.conftest import cli


def by_the_labels(asked):
    """A stand-in for a capable model, which looks each built-in sample's label up."""
    labels = {(question.instructions, question.contents): s.expected for s, question in labelled_questions()}
    verdict = asked.verdict(labels[asked.instructions, asked.text].upper(), pointer=last(asked))
    verdict["evidence"][0]["quote"] = asked.contents["evidence"][last(asked)]
    return verdict


def last(asked):
    return list(asked.contents["evidence"])[-1]


class Model:
    """A model on one of the two wires, in an empty project. In a run, it fails whatever says Friday."""

    def __init__(self, cloud, wire):
        self.judges = Judges(cloud)
        self.judges.rule = self._in_a_run
        self.inputs = {"model": "judge-1"} | ({"model_endpoint": self.judges.endpoint} if wire == "openai" else {})

    @staticmethod
    def _in_a_run(asked):
        verdict = failing_on("Friday")(asked)
        if verdict["status"] == "FAIL":
            return verdict | {"reason": "That is the wrong day."}
        return asked.verdict(quote=asked.contents["evidence"][last(asked)], pointer=last(asked))

    def admit(self, rule=by_the_labels, options=None):
        named = [f"--{name.replace('_', '-')}={value}" for name, value in self.inputs.items()]
        self.judges.rule = rule
        result = cli("admit", *(named if options is None else options))
        self.judges.rule = self._in_a_run
        self.judges.asked.clear()
        return result

    def write_record(self, folder):
        """What a flawless admission would write, without its hundreds of calls."""
        answers = [Observed(**dict(sample), observed=[sample.expected] * 3) for sample, _ in labelled_questions()]
        settings = ModelSettings(self.inputs["model"], self.inputs.get("model_endpoint"))
        return admission.write_record(folder / RECORD, settings, answers)


@pytest.fixture
def model(cloud, folder, request):
    return Model(cloud, getattr(request, "param", "openai"))
