"""Holds the library to what commit 1d944d5 released, as docs/compatibility.md promises.

The JSON files and the programs beside this one are a record of that release. They are never
edited to make a test pass: a failure here means that users' programs would break.
"""

import inspect
import json
import pkgutil
import runpy
from pathlib import Path

import pytest

from tests.release.surface import breaks, command_line, parse_parameters, resolve

HERE = Path(__file__).parent
API = json.loads((HERE / "api.json").read_text())
COMMANDS = json.loads((HERE / "command_line.json").read_text())


def name_faults(name, parameters):
    try:
        found = resolve(name)
    except (AttributeError, ImportError):
        return ["it is gone"]
    path, _, last = name.rpartition(".")
    owner = pkgutil.resolve_name(path)
    if inspect.ismodule(owner) and last not in getattr(owner, "__all__", [last]):
        return ["it is not in __all__"]
    if parameters is None:
        return []
    current = list(inspect.signature(found).parameters.values())
    return list(breaks(parse_parameters(parameters), current))


def test_every_released_name_takes_its_released_parameters():
    faults = {name: name_faults(name, parameters) for name, parameters in API["names"].items()}
    assert {name: found for name, found in faults.items() if found} == {}


def test_class_patterns_match_the_same_fields():
    released = API["patterns"]
    current = {name: list(resolve(name).__match_args__) for name in released}
    assert {name: current[name][: len(fields)] for name, fields in released.items()} == released


def test_classes_keep_their_public_bases():
    pairs = [(name, base) for name, bases in API["bases"].items() for base in bases]
    assert [pair for pair in pairs if not issubclass(*map(resolve, pair))] == []


@pytest.mark.parametrize("command", COMMANDS)
def test_a_released_command_takes_its_released_flags(command):
    released, current = COMMANDS[command], command_line()[command]
    for flag, old in released.items():
        assert flag in current
        assert current[flag]["values"] == old["values"], flag
        if current[flag]["choices"]:
            assert old["choices"], flag
            assert set(old["choices"]) <= set(current[flag]["choices"]), flag
    required = {flag for flag, each in current.items() if each["required"]}
    assert required <= {flag for flag, each in released.items() if each["required"]}


@pytest.mark.parametrize("program", sorted(HERE.glob("programs/*.py")), ids=lambda path: path.stem)
def test_a_released_program_runs(program):
    runpy.run_path(str(program), run_name="__main__")


@pytest.mark.parametrize(
    ("current", "faults"),
    [
        ("a, b=, *, c=", []),
        ("a=, b=, c=, d=, *, e=", []),
        ("a, *, c=", ["b is gone"]),
        ("b, a, *, c=", ["a has moved", "b has moved", "b is required"]),
        ("a, *, b=, c=", ["b has moved"]),
        ("a, /, b=, *, c=", ["a cannot be given by name"]),
        ("a, b=, *, c=, d", ["d is new and required"]),
    ],
)
def test_the_guard_tells_a_break_from_an_addition(current, faults):
    assert list(breaks(parse_parameters("a, b=, *, c="), parse_parameters(current))) == faults
