"""Describes the library's public surface as text, and says where it breaks a released one.

A parameter is written as in a signature, less its annotation and its default's value:
`name`, `name=` if it is optional, `*args` and `**options`. `/` and `*` mark the kinds.
"""

import argparse
import inspect
import pkgutil
from inspect import Parameter
from unittest import mock

_POSITIONAL = (Parameter.POSITIONAL_ONLY, Parameter.POSITIONAL_OR_KEYWORD)
_VARIADIC = (Parameter.VAR_POSITIONAL, Parameter.VAR_KEYWORD)


def resolve(name):
    """The object of this dotted name, or None for a field that only instances have."""
    path, _, last = name.rpartition(".")
    owner = pkgutil.resolve_name(path)
    if inspect.isclass(owner) and not hasattr(owner, last):
        for base in owner.__mro__:
            if last in inspect.get_annotations(base):
                return None
    return getattr(owner, last)


def parse_parameters(text):
    """The parameters that a description such as `a, b=, *, c=` stands for."""
    parameters, kind = [], Parameter.POSITIONAL_OR_KEYWORD
    for word in filter(None, text.split(", ")):
        if word == "/":
            parameters = [each.replace(kind=Parameter.POSITIONAL_ONLY) for each in parameters]
        elif word.startswith("**"):
            parameters.append(Parameter(word[2:], Parameter.VAR_KEYWORD))
        elif word.startswith("*"):
            kind = Parameter.KEYWORD_ONLY
            if word != "*":
                parameters.append(Parameter(word[1:], Parameter.VAR_POSITIONAL))
        else:
            default = None if word.endswith("=") else Parameter.empty
            parameters.append(Parameter(word.rstrip("="), kind, default=default))
    return parameters


def breaks(released, current):
    """Each way in which a call that suited the `released` parameters fails with `current`."""
    by_name = {each.name: each for each in current if each.kind not in _VARIADIC}
    positional = [each for each in current if each.kind in _POSITIONAL]
    kept = set()
    for place, old in enumerate(released):
        if old.kind in _VARIADIC:
            if not any(each.kind is old.kind for each in current):
                yield f"{old} is gone"
            elif old.kind is Parameter.VAR_POSITIONAL and len(positional) != place:
                yield f"{old} has moved"
            continue
        is_named = old.kind is not Parameter.POSITIONAL_ONLY
        new = by_name.get(old.name) if is_named else next(iter(positional[place:]), None)
        if new is None:
            yield f"{old.name} is gone"
            continue
        kept.add(new.name)
        if old.kind in _POSITIONAL and positional[place : place + 1] != [new]:
            yield f"{old.name} has moved"
        if is_named and new.kind is Parameter.POSITIONAL_ONLY:
            yield f"{old.name} cannot be given by name"
        if old.default is not Parameter.empty and new.default is Parameter.empty:
            yield f"{old.name} is required"
    for name, new in by_name.items():
        if name not in kept and new.default is Parameter.empty:
            yield f"{name} is new and required"


def command_line():
    """For `dfschema` and each of its commands: its flags and positional arguments."""
    from dfschema.cli import main

    class Built(BaseException):
        pass

    def intercept(parser, *args, **kwargs):
        raise Built(parser)

    try:
        with mock.patch.object(argparse.ArgumentParser, "parse_known_args", intercept):
            main(["--help"])
    except Built as built:
        (root,) = built.args
    (commands,) = (each.choices for each in root._actions if isinstance(each.choices, dict))
    parsers = {"dfschema": root} | {f"dfschema {name}": each for name, each in commands.items()}
    return {name: dict(_arguments(parser)) for name, parser in parsers.items()}


def _arguments(parser):
    positionals = [action for action in parser._actions if not action.option_strings]
    for action in parser._actions:
        for name in action.option_strings or [f"argument {positionals.index(action) + 1}"]:
            # Before Python 3.12, argparse marks a list that may be empty as required.
            required = action.required and action.nargs != "*"
            choices = sorted(action.choices or ())
            yield name, {"values": action.nargs, "required": required, "choices": choices}
