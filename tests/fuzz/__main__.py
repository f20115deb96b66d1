"""Compares dfschema with DuckDB on random queries. A seed fixes the query, data and options."""

import argparse
import sys
from collections import Counter

from tests.fuzz.batch import outcomes, report
from tests.fuzz.judge import Judge, Verdict
from tests.fuzz.templates import TemplateJudge


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz", description=__doc__)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--count", type=int, default=1000, help="how many seeds")
    parser.add_argument("--jobs", type=int, default=1, help="how many processes")
    parser.add_argument(
        "--templates", action="store_true", help="compare templates with their columns"
    )
    arguments = parser.parse_args()
    seeds = range(arguments.first, arguments.first + arguments.count)
    judged = outcomes(seeds, arguments.jobs, TemplateJudge if arguments.templates else Judge)
    print(report(judged, Verdict.DISPUTED, most=2), report(judged, Verdict.FAILED), sep="", end="")
    counts = Counter(outcome.verdict for outcome in judged)
    print(", ".join(f"{counts[verdict]} {verdict.value}" for verdict in Verdict))
    return 1 if counts[Verdict.FAILED] else 0


if __name__ == "__main__":
    sys.exit(main())
