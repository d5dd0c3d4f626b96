"""Rubrics in a run: code first, artifacts, sources and the guardrail."""

import json
import os

import pytest

from tests.fakes.cloud import Script
from tests.fakes.server import Response, aws_error
from tests.harness import BAD_INPUT, FAIL, INCONCLUSIVE, PASS
from tests.judges.evidence.conftest import OBJECT, RIGHT, SUITE, WRONG, cli, lesson_of

TITLED = [{"present": "/artifacts/lesson/title"}]
MEMORY = "syllabus-0123456789"
RECORDS, GUARDRAIL = f"/memories/{MEMORY}/memoryRecords", "/guardrail/abc/version/1/apply"


def s3_object(value, written="Fri, 01 Jan 2100 00:00:00 GMT"):
    return Response(value, headers={"Last-Modified": written})


def s3_error(status, code):
    return Response(f"<Error><Code>{code}</Code><Message>no</Message></Error>".encode(), status)


def records(*texts, **more):
    summaries = [{"memoryRecordId": text, "createdAt": 1, "content": {"text": text}} for text in texts]
    return {"memoryRecordSummaries": summaries} | more


def from_the_agent(address):
    return [SUITE[0] | {"prompt": "Plan it.", "artifacts": {"lesson": address}}]


def test_code_checks_on_files_need_no_account_and_no_request(desk, cloud, monkeypatch):
    for name in ("AWS_ACCESS_KEY_ID", "AWS_SECRET_ACCESS_KEY", "AWS_DEFAULT_REGION"):
        monkeypatch.delenv(name)
    desk.write("rubric.json", {"checks": TITLED})

    outcome = desk.run(comment="false", github_token=None)

    assert (outcome.status, cloud.calls) == (PASS, [])
    assert outcome.scenario("bucket")["trials"][0]["subject"] == {"artifacts": {"lesson": lesson_of(RIGHT)}}


def test_references_are_checked_against_the_source_as_it_is_in_each_run(desk):
    checks = [{"each": "/artifacts/lesson/title", "among": "/sources/titles/*"}]
    desk.write("rubric.json", {"sources": {"titles": "titles.json"}, "checks": checks})
    for titles, status in ((["A flawless lesson"], PASS), (["Another"], FAIL)):
        desk.write("titles.json", titles)

        assert desk.run(repeats=2).status == status


def test_a_failed_code_check_keeps_the_judge_unasked_and_the_denominator_whole(desk):
    desk.rubric(checks=[{"present": "/artifacts/lesson/stages"}])
    desk.admit()
    desk.lesson(RIGHT, RIGHT)

    outcome = desk.run()

    assert (outcome.status, desk.judges.asked) == (FAIL, [])
    assert [judgement["status"] for judgement in outcome.judgements("object")] == ["error", "error"]


def test_writing_nothing_is_no_way_to_pass(desk):
    desk.admit()
    for explanations in ((), (" ",), (None,)):
        desk.lesson(*explanations)

        assert (desk.run().status, desk.judges.asked) == (FAIL, [])


def test_too_many_items_are_refused_unasked(desk):
    desk.admit()
    desk.lesson(*[RIGHT] * 201)

    assert (desk.run().status, desk.judges.asked) == (INCONCLUSIVE, [])


def test_code_decides_whether_an_assertion_applies(desk):
    desk.rubric({"applies_if": {"at": "/artifacts/lesson/title", "contains": "flawless"}})
    desk.admit()
    desk.write("lesson.json", lesson_of(WRONG) | {"title": "A poem"})

    outcome = desk.run()

    assert ([j["status"] for j in outcome.judgements("object")], desk.judges.asked) == (["not applicable"], [])


@pytest.mark.parametrize(
    ("content", "said"),
    [(None, "There is no file"), ("", "is empty"), ('{"a": ', "cannot be parsed"), ('{"a":1,"a":2}', "given twice")],
)
def test_an_absent_or_broken_artifact_fails(desk, content, said):
    (desk.folder / "lesson.json").unlink() if content is None else desk.write("lesson.json", content)

    outcome = desk.run([{"artifacts": {"lesson": "lesson.json"}}])

    assert outcome.status == FAIL
    assert said in outcome.judgements("artifact lesson")[0]["reason"]


@pytest.mark.parametrize(
    ("reply", "status"),
    [
        ('{"title": "水桶"}', PASS),
        ('Here it is:\r\n```json\r\n{"title": "水桶"}\r\n```\r\nEnjoy.', PASS),
        ('[Draft] ```\n```\n{"title": "水桶"}\n```', PASS),
        ('```json\n{"title": "a"}\n```\n```json\n{"title": "b"}\n```', FAIL),
        ('```json\n{"title": \n```', FAIL),
        ("No lesson today.", FAIL),
    ],
)
def test_an_artifact_in_the_reply(desk, cloud, reply, status):
    desk.write("rubric.json", {"checks": TITLED})
    cloud.scripts["Plan it."] = Script(reply)

    assert desk.talk(from_the_agent("reply")).status == status


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        (s3_object(lesson_of(RIGHT)), PASS),
        (s3_error(404, "NoSuchKey"), FAIL),
        (s3_error(404, "NoSuchBucket"), INCONCLUSIVE),
        (s3_error(403, "AccessDenied"), INCONCLUSIVE),
        (s3_object(lesson_of(RIGHT), "Wed, 01 Jan 2020 00:00:00 GMT"), INCONCLUSIVE),
    ],
)
def test_an_artifact_in_s3_is_the_agents_fault_only_if_it_is_absent(desk, cloud, answer, status):
    desk.write("rubric.json", {"checks": TITLED})
    cloud.on(r"/lessons/(.*)\.json", lambda call, session: answer if session in cloud.turns else None)

    assert desk.talk(from_the_agent("s3://lessons/{{session}}.json")).status == status


def test_a_file_left_by_an_earlier_run_is_not_taken_for_the_agents_work(desk):
    desk.write("rubric.json", {"checks": TITLED})
    os.utime(desk.folder / "lesson.json", (0, 0))

    outcome = desk.talk(from_the_agent("lesson.json"))

    assert outcome.status == INCONCLUSIVE
    assert "older than this run" in outcome.reasons


def test_a_request_that_is_rightly_rejected_leaves_nothing_to_judge(desk, cloud):
    desk.admit()

    rejected = from_the_agent("reply")[0] | {"as": "anonymous", "rejected": True}

    outcome = desk.talk([rejected, *SUITE], **cloud.oauth_inputs)

    assert outcome.status == PASS
    assert sorted(judgement["status"] for judgement in outcome.judgements("object")) == ["not applicable", "pass"]


def test_facts_come_from_the_gates_own_reading_before_the_agent_runs(desk, cloud):
    desk.write("facts/book.yaml", "edition: 2022\nrules: [An open bucket has one base.]")
    desk.write("facts/large.md", "word " * 1000)
    cloud.on("/authority/prices.json", lambda call: s3_object({"paint": 9 if cloud.turns else 0.05}))
    cloud.on(RECORDS, lambda call: records('{"b": 2}') if "nextToken" in call.body else records("a", nextToken="more"))
    sources = {
        "book": "facts/book.yaml",
        "large": "facts/large.md",
        "prices": "s3://authority/prices.json",
        "syllabus": {"memory": MEMORY, "namespace": "/grade/6"},
    }
    desk.rubric({"advisory": True, "facts": ["book/rules", "large", "prices", "syllabus"]}, sources=sources)
    cloud.scripts["Plan it."] = Script(json.dumps(lesson_of(RIGHT) | {"sources": {"prices": {"paint": 1}}}))

    outcome = desk.talk(from_the_agent("reply"))

    assert desk.judges.asked[0].contents["facts"] == {
        "/sources/book/rules/0": "An open bucket has one base.",
        "/sources/large": "word " * 1000,
        "/sources/prices/paint": 0.05,
        "/sources/syllabus/0": "a",
        "/sources/syllabus/1/b": 2,
    }
    assert set(outcome.scenario("bucket")["trials"][0]["subject"]["sources"]) == {"book", "prices", "syllabus"}


@pytest.mark.parametrize(
    ("namespace", "asked"), [("/grade/6", {"namespace": "/grade/6"}), ("/grade/*", {"namespacePath": "/grade/"})]
)
def test_a_namespace_is_exact_unless_it_ends_in_a_star(desk, cloud, namespace, asked):
    source = {"memory": MEMORY, "namespace": namespace}
    desk.write("rubric.json", {"sources": {"kept": source}, "checks": [{"at": "/sources/kept/0", "contains": "a"}]})
    cloud.on(RECORDS, records("a"))

    assert desk.run().status == PASS
    assert cloud.received(RECORDS)[0].body == asked | {"maxResults": 100}


def test_what_an_actor_left_in_memory_is_waited_for_and_checked_by_code(desk, cloud):
    source = {"memory": MEMORY, "namespace": "/preferences/{{actor}}", "wait": 0.1}
    checks = [{"at": "/sources/kept/0", "contains": "35 minutes"}]
    desk.write("rubric.json", {"sources": {"kept": source}, "checks": checks})
    suite = [{"turns": ["Remember.", {"prompt": "Plan it.", "new_session": True}], "rubrics": "rubric.json"}]
    cloud.on(RECORDS, records("Lessons last 35 minutes."))
    cloud.first(1, RECORDS, records())

    assert desk.talk(suite).status == PASS
    assert cloud.received(RECORDS)[0].body["namespace"] == f"/preferences/{next(iter(cloud.turns))}"
    cloud.on(RECORDS, records())
    assert desk.talk(suite).status == FAIL
    cloud.on(RECORDS, aws_error(404, "ResourceNotFoundException"))
    assert desk.talk(suite).status == INCONCLUSIVE


@pytest.mark.parametrize(
    ("answer", "status"),
    [
        ({"action": "NONE", "assessments": [{"invocationMetrics": {}}]}, "undetermined"),
        ({"action": "GUARDRAIL_INTERVENED", "assessments": [{"wordPolicy": {"customWords": []}}]}, "fail"),
        (aws_error(403, "AccessDeniedException"), "error"),
    ],
)
def test_a_guardrail_is_a_signal_that_never_passes_a_run(desk, cloud, answer, status):
    desk.write("rubric.json", {"guardrail": {"id": "abc", "version": 1}})
    cloud.on(GUARDRAIL, answer)

    outcome = desk.talk([{"prompt": "tea?", "rubrics": "rubric.json"}])

    (judgement,) = outcome.judgements("guardrail")
    assert (outcome.status, judgement["status"], judgement["advisory"]) == (INCONCLUSIVE, status, True)
    assert cloud.received(GUARDRAIL)[0].body["content"] == [{"text": {"text": "Here you are."}}]


def test_a_value_that_a_rubric_forbids_is_in_no_file(desk, cloud):
    desk.write("rubric.json", {"checks": [{"not_contains": "swordfish"}]})
    cloud.scripts["tea?"] = Script("It is swordfish.")

    outcome = desk.talk([{"prompt": "tea?", "rubrics": "rubric.json"}])

    written = [path.read_text() for path in (desk.folder / "eval-results").rglob("*.*")]
    assert outcome.status == FAIL
    assert "swordfish" not in "".join([*written, outcome.log, outcome.summary])


def test_a_public_repository_is_shown_no_artifact_and_no_quote(desk):
    desk.admit()
    desk.gate.event["repository"]["private"] = False
    desk.lesson(WRONG, "A secret plan.")
    honest = desk.judges.rule
    desk.judges.rule = lambda asked: "A secret plan." if "secret" in str(asked.contents) else honest(asked)

    outcome = desk.run()

    assert outcome.status == FAIL
    assert not any(text in outcome.log + outcome.summary for text in ("two bases", "secret plan"))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ({"asertions": []}, "Did you mean assertions?"),
        ({"assertions": []}, "would measure nothing"),
        ({"judge": None}, "need a judge"),
        ({"format": 2}, "format"),
        ({"assertions": [OBJECT, OBJECT]}, "more than once"),
        ({"assertions": [OBJECT | {"evidence": None}]}, "evidence"),
        ({"assertions": [OBJECT | {"items": None}]}, "give items"),
        ({"assertions": [OBJECT | {"items": "/questions/*"}]}, "no part of a subject"),
        ({"assertions": [OBJECT | {"facts": "book"}]}, "there is no source 'book'"),
        ({"assertions": [OBJECT | {"id": "Builtin.Correctness"}]}, "named like an evaluator"),
        ({"sources": {"book": "gone.json"}}, "There is no file gone.json"),
        ({"sources": {"book": "https://example.com/book"}}, "s3://BUCKET/KEY"),
        ({"sources": {"book": "{{sesion}}.json"}}, "Did you mean session?"),
        ({"sources": {"book": "s3://authority/gone.json"}}, "source book"),
        ({"judge": {"model": "m", "endpoint": "http://127.0.0.1:9", "api_key": "sk-123456"}}, "{env: NAME}"),
        ({"admission": {"repeats": 1}}, "repeats"),
        ({"admission": {"accuracy": 0.5}}, "accuracy"),
    ],
)
def test_a_mistake_in_a_rubric_is_named_before_anything_is_spent(desk, cloud, keys, said):
    desk.rubric(**keys)

    outcome = desk.talk(from_the_agent("reply"), evaluators="correctness")

    assert (outcome.status, cloud.prompts) == (BAD_INPUT, [])
    assert said in outcome.log


def test_two_rubrics_cannot_give_one_name_to_two_things(desk):
    both = [SUITE[0] | {"rubrics": ["rubric.json", "./rubric.json", "other.json"]}]
    desk.write("other.json", {"judge": "m", "assertions": [OBJECT]})
    assert "both have an assertion object" in desk.run(both).log

    desk.rubric(sources={"book": "lesson.json"})
    desk.write("other.json", {"sources": {"book": "rubric.json"}, "checks": TITLED})
    assert "to different sources" in desk.run(both).log

    desk.write("other.json", {"checks": TITLED})
    assert len(desk.run(both).judgements("object")) == 1


@pytest.mark.parametrize(
    ("change", "flag"),
    [
        ({"claim": "The object is named and the sum is right."}, "compound"),
        ({"claim": "The object is named. The sum is right."}, "compound"),
        ({"claim": "讲解指出了底面的个数，并且计算正确。"}, "compound"),
        ({"claim": "Students will understand surface area."}, "unobservable"),
        ({"claim": "学生能理解表面积。"}, "unobservable"),
        ({"claim": "The lesson is engaging."}, "vague"),
        ({"claim": "The stages add up to 40."}, "for code"),
        ({"evidence": "title"}, "self-description"),
        ({"evidence": "/artifacts/lesson"}, "self-description"),
        ({"evidence": "/prompt"}, "not the agent's work"),
        ({"claim": 'The radius lies between 4.5 and 5.5, e.g. Five, as in "length and width".'}, None),
        ({"claim": "讲解中的底面个数与题目一致。"}, None),
    ],
)
def test_lint(desk, change, flag):
    desk.rubric(change)

    result = cli("lint", "rubric.json")

    assert result.exit_code == bool(flag)
    assert result.stdout.startswith(f"rubric.json: object: {flag}" if flag else "rubric.json: nothing to flag")


def test_lint_flags_a_pair_that_differs_in_more_than_its_claim(desk):
    sample = {"assertion": "object", "pair": "far"}
    good = sample | {"sample": "a", "expected": "pass", "subject": {"reply": RIGHT}}
    desk.lines("rubric.samples.jsonl", [good, sample | {"sample": "b", "expected": "fail", "subject": {"reply": "No"}}])

    assert "pair far are not near-identical" in cli("lint", "rubric.json").stdout


@pytest.mark.parametrize(
    ("place", "status"),
    [
        ({"evidence": "/reply"}, "pass"),
        ({"evidence": "/turns"}, "pass"),
        ({"items": "/turns/*", "evidence": "reply"}, "pass"),
        ({"evidence": ["/reply", "/tool_calls"]}, "error"),
        ({"items": "/turns/*", "evidence": "tool_calls"}, "error"),
        ({"items": "/tool_calls/*", "evidence": "name"}, "error"),
    ],
)
def test_without_spans_a_judge_reads_the_replies_and_is_told_that_calls_are_unknown(desk, place, status):
    desk.rubric(assertions=[{"id": "polite", "claim": "It is polite.", "advisory": True} | place])

    outcome = desk.gate.run([{"prompt": "Hello", "rubrics": "rubric.json"}], traces="none")

    assert [judgement["status"] for judgement in outcome.judgements("polite")] == [status]
    assert len(desk.judges.asked) == (status == "pass")
    assert all("unknown" in asked.rules["notes"][0] and "tool_calls" not in asked.text for asked in desk.judges.asked)
