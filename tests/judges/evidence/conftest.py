import json

import pytest
from click.testing import CliRunner

from gate.cli.main import main
from tests.fakes.judges import Judges

RIGHT = "The bucket is open, so it has one base. Its radius is 5 cm."
WRONG = "The answer is 35.325. The bucket has two bases, and a radius of 10 cm. That is all."
OBJECT = {
    "id": "object",
    "claim": "The explanation describes the object as the question does.",
    "items": "/artifacts/lesson/questions/*",
    "evidence": "explanation",
}
SUITE = [{"id": "bucket", "artifacts": {"lesson": "lesson.json"}, "rubrics": "rubric.json"}]


def lesson_of(*explanations):
    return {"title": "A flawless lesson", "questions": [{"text": "Paint it.", "explanation": e} for e in explanations]}


def pairs(count=14, assertion="object"):
    return [
        {
            "assertion": assertion,
            "sample": f"{n}-{expected}",
            "expected": expected,
            "pair": f"pair-{n}",
            "subject": {"artifacts": {"lesson": lesson_of(f"Bucket {n} is open, and has {bases}.")}},
        }
        for n in range(count)
        for expected, bases in (("pass", "one base"), ("fail", "two bases"))
    ]


def cli(*arguments):
    return CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)


class Desk:
    """A folder with a rubric, its samples and a lesson."""

    def __init__(self, gate):
        self.gate, self.folder, self.judges = gate, gate.workspace, Judges(gate.cloud)
        self.rubric()
        self.lesson(RIGHT)
        self.lines("rubric.samples.jsonl", pairs())

    def write(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    def lines(self, name, lines):
        return self.write(name, "".join(json.dumps(line) + "\n" for line in lines))

    def rubric(self, assertion=None, **keys):
        usual = {"judge": "judge-1", "assertions": [OBJECT | (assertion or {})], "admission": {"repeats": 2}}
        self.write("rubric.json", usual | keys)

    def lesson(self, *explanations):
        self.write("lesson.json", lesson_of(*explanations))

    def admit(self):
        result = cli("admit", "rubric.json")
        assert result.exit_code == 0, result.output
        self.judges.asked.clear()

    def run(self, suite=SUITE, **inputs):
        return self.gate.run(suite, **{"runtime_arn": None} | inputs)

    def talk(self, suite, **inputs):
        return self.gate.run(suite, **{"evaluators": "none", "tap_key": "tap-key-for-tests"} | inputs)


@pytest.fixture
def desk(gate):
    return Desk(gate)
