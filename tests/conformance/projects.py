"""Scores `check` on other people's projects: `python -m tests.conformance.projects FOLDER`."""

import gzip
import json
import runpy
import sys
from pathlib import Path


def main(folder):
    score = runpy.run_path(str(folder / "run.py"))["score"]
    with gzip.open(folder / "given.jsonl.gz", "rt") as lines:
        counts = score(map(json.loads, lines), verbose=True)[0]["all"]
    print(dict(counts))
    wrong = counts["unsupported"] + counts["false_alarm"] + counts["escaped"]
    return int(wrong > 0 or counts["caught"] < counts["typos"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
