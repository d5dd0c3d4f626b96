import gzip
import json
import multiprocessing
import os
import shutil
import signal
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from gate.archive.runs import Archive
from gate.archive.stores import store_at
from gate.clients.aws import Aws
from gate.clients.pacing import Cancellation
from gate.model.errors import BadInput
from gate.verdict.conclude import conclude
from tests.archive.making import QUICK, cli, findings, prompts
from tests.fakes.cloud import TAP_KEY, Script
from tests.fakes.github import HEAD
from tests.fakes.moto_s3 import s3_error

SHELF = "branches/main/live-0"
FILES = {"suite/suite.yaml": b"- tea?", "traces": b"spans" * 1000}


def store(address):
    return store_at(address, Aws(None, Cancellation()))


def add(address, previous=None):
    return Archive(store(address)).add(SHELF, conclude(findings([1])), FILES, previous)


def whole_runs(address):
    archive = Archive(store(address))
    assert not list(archive.faults(archive.entries()))
    return [entry.id for entry in archive.entries()]


def test_a_key_is_written_once(address):
    with ThreadPoolExecutor(8) as pool:
        won = list(pool.map(lambda n: store(address).add("a/key", bytes([n]) * 100_000), range(8)))
    assert won.count(True) == 1
    assert store(address).read("a/key") == bytes([won.index(True)]) * 100_000


def test_writers_at_once_lose_nothing(address):
    with ThreadPoolExecutor(4) as pool:
        ids = list(pool.map(add, [address] * 4))
    assert whole_runs(address) == sorted(ids)


def test_a_conflict_with_a_write_in_flight_is_tried_again(s3):
    s3.first(1, ".*/runs/.*json", s3_error(409, "ConditionalRequestConflict"))
    assert [add(f"s3://{s3.bucket}")] == whole_runs(f"s3://{s3.bucket}")


def _write_until_killed(address, step):
    """Dies just before or after one of the calls that change the folder."""
    steps = iter(range(100))

    def fatal(real):
        def call(*arguments):
            for action in (lambda: real(*arguments), lambda: None):
                if next(steps) == step:
                    os.kill(os.getpid(), signal.SIGKILL)
                action()

        return call

    os.fsync, os.link = fatal(os.fsync), fatal(os.link)
    add(address)


@pytest.mark.filterwarnings("ignore:.*fork")
@pytest.mark.parametrize("step", range(16))  # four files, each synced and linked
def test_a_kill_at_any_point_leaves_a_folder_whole(tmp_path, step):
    writer = multiprocessing.get_context("fork").Process(target=_write_until_killed, args=(str(tmp_path), step))
    writer.start()
    writer.join()

    assert writer.exitcode == -signal.SIGKILL
    assert len(whole_runs(str(tmp_path))) == (step == 15)
    assert add(str(tmp_path)) in whole_runs(str(tmp_path))


@pytest.mark.parametrize("written", range(4))
def test_a_writer_that_is_cut_off_leaves_a_bucket_whole(s3, written):
    address, puts, alive = f"s3://{s3.bucket}", iter(range(100)), []
    s3.on(
        ".*",
        lambda call: (
            s3_error(403, "AccessDenied") if call.method == "PUT" and not alive and next(puts) >= written else None
        ),
    )
    with pytest.raises(Exception, match="AccessDenied"):
        add(address)
    alive.append(True)

    assert whole_runs(address) == []
    assert [add(address)] == whole_runs(address)


def _manifests(root):
    return sorted(root.rglob("runs/**/*.json"))


def _object(root):
    return root / "objects" / json.loads(_manifests(root)[0].read_text())["files"]["traces"]


@pytest.mark.parametrize(
    ("tamper", "said"),
    [
        (lambda root: _object(root).write_text("other spans"), "has been changed"),
        (lambda root: _object(root).unlink(), "is missing"),
        (lambda root: (m := _manifests(root)[0]).write_text(m.read_text().replace("pass", "fail")), "has been changed"),
        (lambda root: (root / "runs/branches/main").rename(root / "runs/branches/next"), "has been moved"),
        (lambda root: _manifests(root)[1].unlink(), "has been removed"),
    ],
)
def test_tampering_is_detected(tmp_path, tamper, said):
    add(str(tmp_path), add(str(tmp_path), add(str(tmp_path))))
    assert cli("archive", "verify", "--archive", tmp_path).exit_code == 0

    tamper(tmp_path)

    result = cli("archive", "verify", "--archive", tmp_path)
    assert result.exit_code == 1
    assert said in result.output


def test_the_oldest_runs_may_expire(tmp_path):
    second = add(str(tmp_path), add(str(tmp_path)))
    _manifests(tmp_path)[0].unlink()
    assert whole_runs(str(tmp_path)) == [second]


def test_a_planted_object_is_not_adopted(tmp_path):
    add(str(tmp_path))
    _object(tmp_path).write_text("other spans")
    with pytest.raises(BadInput, match="does not match its hash"):
        add(str(tmp_path))


def test_a_long_listing_is_read_to_its_end(s3):
    for number in range(1001):
        s3.ask("PUT", f"/{s3.bucket}/runs/{number}", b"x")
    assert len(store(f"s3://{s3.bucket}").keys("runs")) == 1001


@pytest.mark.parametrize("wrong", ["s3://", "s3:/bucket", "https://example.com/evals", "arn:aws:s3:::bucket"])
def test_an_address_that_is_neither_is_not_made_a_folder(wrong):
    with pytest.raises(BadInput, match="should be a folder"):
        store(wrong)


def test_a_run_is_listed_and_fetched_without_secrets_or_forbidden_values(gate, cloud, address):
    said = f"Salary 91000, code X-77, {TAP_KEY}"
    answer = {"value": 1, "explanation": said, "tokenUsage": {"inputTokens": 5}}
    cloud.scripts["pay?"] = Script(said, results={"Builtin.Correctness": answer})
    suite = "- {prompt: 'pay?', not_contains: '91000', not_matches: 'X-\\d+'} # why"
    live = gate.run(suite, archive=address, **QUICK).report["archived_as"]
    (gate.workspace / "raw.json").write_text(
        json.dumps([d for turns in cloud.turns.values() for d in turns[0].documents])
    )
    stored = gate.run(suite, archive=address, traces="raw.json", **QUICK).report["archived_as"]

    assert f"{live}  other  {HEAD[:7]}  fail  Correctness=1.00" in cli("archive", "list", "--archive", address).output
    for run in (live, stored):
        assert cli("archive", "get", run, run, "--archive", address).exit_code == 0
        assert Path(run, "suite/suite.yaml").read_text() == suite
        shutil.rmtree(Path(run, "suite"))
        texts = [(gzip.open if file.suffix == ".gz" else open)(file, "rt").read() for file in Path(run).iterdir()]
        assert len(texts) == 4
        assert not [value for value in ("Salary 91000", "X-77", TAP_KEY) if value in "".join(texts)]
    assert cli("archive", "get", live, live, "--archive", address).exit_code == 2


def test_a_run_that_lacks_traces_says_so_and_does_not_verify(gate):
    gate.run(prompts(3), shard="1/1", output_dir="shard", **QUICK)
    gate.run(merge="shard", archive="whole")
    next(Path("shard/traces").glob("*.json")).unlink()

    merged = gate.run(merge="shard", archive="archive")

    assert "the traces of 1 of its 3 sessions are missing" in merged.summary
    assert cli("archive", "verify", "--archive", "whole").exit_code == 0
    result = cli("archive", "verify", "--archive", "archive")
    assert (result.exit_code, "1 of its 3 sessions are missing" in result.output) == (1, True)
