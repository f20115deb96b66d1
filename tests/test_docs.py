"""Runs the code in the README, in docs/ and in examples/.

A page's blocks run from top to bottom in one empty folder, and its Python blocks share their
names. From `sh` and `console` blocks, the commands that start with `dfschema` are run. In a
`console` block, what follows a command is its output, where `...` stands for any text.
`<!-- not run -->` on the line above a block exempts it.
"""

import doctest
import re
import shlex
import subprocess
import sys
from collections.abc import Iterator
from pathlib import Path

import pytest

from dfschema.cli import main

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(
    r"(?<!<!-- not run -->\n)^```(?P<language>python|pycon|sh|bash|console)\n(?P<code>.*?)^```$",
    re.MULTILINE | re.DOTALL,
)
COMMAND = re.compile(r"(?:^|\| )(?:\.venv/bin/)?dfschema ")
PAGES = [
    page
    for page in (ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")))
    if BLOCK.search(page.read_text(encoding="utf-8"))
]
EXAMPLES = sorted(ROOT.glob("examples/*.py"))
# Pages may assume that `make demo` has written this.
DEMO_FILE = Path(".data/wide.parquet")


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_page(page, tmp_path, monkeypatch, capfd):
    monkeypatch.chdir(tmp_path)
    text = page.read_text(encoding="utf-8")
    if str(DEMO_FILE) in text:
        run_example(ROOT / "examples" / "demo.py", tmp_path)
    names = {"__name__": "__main__"}
    for block in BLOCK.finditer(text):
        language, code = block["language"], block["code"]
        line = text.count("\n", 0, block.start("code"))
        if language == "pycon" or code.startswith(">>> "):
            run_session(code, names, page, line)
        elif language == "python":
            # The padding makes tracebacks point at the page's own lines.
            exec(compile("\n" * line + code, page, "exec"), names)
        else:
            for command, expected in commands(code, prompted=language == "console"):
                check_command(command, expected, capfd)


@pytest.mark.parametrize("example", EXAMPLES, ids=lambda example: example.name)
def test_example(example, tmp_path):
    assert run_example(example, tmp_path)


def run_example(path: Path, folder: Path) -> str:
    finished = subprocess.run([sys.executable, path], cwd=folder, capture_output=True, text=True)
    assert finished.returncode == 0, finished.stderr
    return finished.stdout


def run_session(code: str, names: dict, page: Path, line: int) -> None:
    session = doctest.DocTestParser().get_doctest(code, names, page.name, str(page), line)
    runner = doctest.DocTestRunner(verbose=False, optionflags=doctest.ELLIPSIS)
    assert runner.run(session, clear_globs=False).failed == 0
    names.update(session.globs)


def commands(code: str, prompted: bool) -> Iterator[tuple[str, str]]:
    """Each dfschema command of a block, with the output that the block shows for it."""
    code = code.replace("\\\n", "")
    for entry in re.split(r"^\$ ", code, flags=re.MULTILINE) if prompted else code.splitlines():
        command, _, output = entry.partition("\n")
        if COMMAND.search(command):
            yield command.replace(".venv/bin/", ""), output


def check_command(command: str, expected: str, capfd) -> None:
    capfd.readouterr()
    status = run_command(command)
    output = "".join(capfd.readouterr())
    assert status == (1 if expected.startswith("error:") else 0), f"{command}\n{output}"
    # A boxed table is what a terminal shows, and this is a pipe.
    if expected and not expected.startswith("╭"):
        pattern = ".*".join(map(re.escape, expected.strip().split("...")))
        assert re.fullmatch(pattern, output.strip(), re.DOTALL), f"{command}\n{output}"


def run_command(command: str) -> int:
    """In this process, which is far quicker, unless the command needs a shell."""
    words = shlex.split(command, comments=True)
    if {"|", "<", ">", "&&"}.isdisjoint(words):
        return main(words[1:])
    function = f'dfschema() {{ {shlex.quote(sys.executable)} -m dfschema "$@"; }}'
    return subprocess.run(["sh", "-c", f"{function}; {command}"]).returncode


@pytest.mark.parametrize(
    "page", [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")], ids=lambda e: e.name
)
def test_links(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        titles = re.findall(r"(?m)^#+ (.*)", target.read_text("utf-8")) if anchor else [""]
        assert anchor in (re.sub(r"[^\w -]", "", e).lower().replace(" ", "-") for e in titles)
