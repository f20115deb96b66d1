"""Scores `check` on other people's projects: `python -m tests.conformance.projects FOLDER`."""

import gzip
import json
import runpy
import sys
from collections import Counter
from pathlib import Path
from random import Random

from tests.support.typos import misspelt, places

ROUNDS = 4


def misplaced_typos(projects):
    random, counts = Random(0), Counter()
    for project in projects * ROUNDS:
        dialect = project["dialect"]
        statements = (misspelt(each["sql"], dialect, random) for each in project["statements"])
        script = "\n;\n".join([project["ddl"].rstrip(";"), *statements])
        for fault, is_exact in places(script, dialect):
            counts[is_exact] += 1
            if not is_exact:
                line = script.split("\n")[fault.line - 1]
                print(
                    "misplaced", project["id"], fault.message, "at", line[fault.column - 1 :][:60]
                )
    print(f"{counts[True]} faults have their exact place, and {counts[False]} do not")
    return counts[False]


def main(folder):
    score = runpy.run_path(str(folder / "run.py"))["score"]
    with gzip.open(folder / "given.jsonl.gz", "rt") as lines:
        projects = list(map(json.loads, lines))
    counts = score(projects, verbose=True)[0]["all"]
    print(dict(counts))
    wrong = counts["unsupported"] + counts["false_alarm"] + counts["escaped"]
    wrong += misplaced_typos(projects)
    return int(wrong > 0 or counts["caught"] < counts["typos"])


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1])))
