"""The docstrings of public names, as the reference shows them."""

import doctest
import functools
from pathlib import Path

import griffe
import jax
import numpy as np
import torch
from released.interface import MODULES

import torch_bridge
import xla_ops


@functools.cache
def _loader():
    loader = griffe.GriffeLoader(
        search_paths=[Path(__file__).parents[2]], docstring_parser="google"
    )
    loader.load("xla_ops"), loader.load("torch_bridge")
    return loader


def public_names():
    modules = (__import__(module, fromlist=["*"]) for module in MODULES)
    names = (f"{module.__name__}.{name}" for module in modules for name in module.__all__)
    return [name for name in names if name not in MODULES]


def documented(name):
    return _loader().modules_collection[name]


def run_examples(name):
    names = dict(jax=jax, jnp=jax.numpy, np=np, torch=torch, xla_ops=xla_ops)
    names |= dict(torch_bridge=torch_bridge, ops=torch_bridge.ops)
    test = doctest.DocTestParser().get_doctest(
        documented(name).docstring.value, names, name, None, 0
    )
    report = []
    failed, tried = doctest.DocTestRunner(verbose=False).run(test, out=report.append)
    assert tried and not failed, "".join(report)
