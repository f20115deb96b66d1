"""Runs the scorers of engines' own examples, and fails if one finds a wrong answer.

python -m tests.conformance.manuals FOLDER
"""

import re
import subprocess
import sys
from pathlib import Path

if __name__ == "__main__":
    for suite in "dialects", "sqlite":
        command = [sys.executable, Path(sys.argv[1], suite, "run.py")]
        print(scores := subprocess.check_output(command, text=True), end="")
        counts = re.findall(r"(\d+) (?:wrong|escaped)", scores)
        if not counts or any(map(int, counts)):
            sys.exit(f"{suite} has a wrong answer")
