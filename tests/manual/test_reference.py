"""Every public name says what it takes and gives, and has an example that runs."""

import inspect
import pkgutil
import re

import pytest
from support.docstrings import documented, public_names, run_examples

NAMES = public_names()


def test_arguments_and_results_are_described():
    lacking = []
    for name in NAMES:
        value, text = pkgutil.resolve_name(name), documented(name).docstring.value
        if not callable(value) or name.endswith("Function"):
            continue
        is_class = inspect.isclass(value)
        is_module = is_class and not hasattr(value, "_fields")
        signature = inspect.signature(value.__init__ if is_module else value)
        wanted = [rf"^ +\**{p}:" for p in signature.parameters if p != "self"]
        if not is_class and signature.return_annotation not in (None, "None"):
            wanted.append("^Returns:")
        lacking += [f"{name}: {w}" for w in wanted if not re.search(w, text, re.M)]
    assert not lacking


def test_help_shows_signatures_that_can_be_read():
    functions = filter(inspect.isfunction, map(pkgutil.resolve_name, NAMES))
    signatures = {function.__name__: str(inspect.signature(function)) for function in functions}
    assert not {name: s for name, s in signatures.items() if len(s) > 450 or "numpy._" in s}


# The device's run with its tests, since registering it cannot be undone.
@pytest.mark.cases(quick=3)
@pytest.mark.parametrize("name", [name for name in NAMES if ".device." not in name])
def test_its_example_runs(name):
    run_examples(name)
