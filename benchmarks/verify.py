"""The CPU time of `verify`, as the quotes and their source grow together. Start-up is left out.

Usage: python -m benchmarks.verify [QUOTES...]
"""

import json
import sys
import tempfile
import time
from pathlib import Path

from gate.judges.evidence.recheck import recheck_files

SENTENCES_A_QUOTE = 5


def measure(count: int) -> str:
    """The sentences differ only in their numbers, which is hard on an index."""
    sentences = [f"The bucket  numbered {n} is “open”, so it has one base." for n in range(count * SENTENCES_A_QUOTE)]
    verdicts = [
        {"id": "bucket", "status": "PASS", "evidence": [{"pointer": "/text", "quote": sentence}]}
        for sentence in sentences[::SENTENCES_A_QUOTE]
    ]
    text = "\n".join(sentences)
    with tempfile.TemporaryDirectory() as name:
        subject_path, verdicts_path = Path(name, "subject.json"), Path(name, "verdicts.json")
        subject_path.write_text(json.dumps({"text": text}))
        verdicts_path.write_text(json.dumps(verdicts))
        started = time.process_time()
        _, are_valid = recheck_files(subject_path, verdicts_path, None)
        seconds = time.process_time() - started
    return f"{count:>6} quotes in {len(text):>9,} characters {seconds:6.2f} s of CPU  all found: {are_valid}"


if __name__ == "__main__":
    for quotes in map(int, sys.argv[1:] or ["100", "1000", "10000"]):
        print(measure(quotes))
