"""Says in one line what to install, where an import would fail obscurely."""

import importlib

import numpy as np
from packaging.version import Version


def require(module: str, least: str, needed_by: str, requirement: str) -> None:
    package, advice = module.partition(".")[0], f'pip install -U "{requirement}"'
    try:
        version = importlib.import_module(module).__version__
    except ModuleNotFoundError as error:
        raise ModuleNotFoundError(
            f"{needed_by} needs {error.name}: {advice}", name=error.name
        ) from None
    if Version(version).release < Version(least).release:  # A nightly counts as its release.
        raise ImportError(f"{needed_by} needs {package} {least} or later, not {version}: {advice}")


# A handler loads on the jaxlib of its headers and later ones, never on an earlier one.
require("jaxlib.version", "0.10.2", "xla-ops", "jax>=0.10.2")
# JAX draws from NumPy's global generator as it loads, which would change a seeded program.
_state = np.random.get_state(legacy=False)
require("jax", "0.10.2", "xla-ops", "jax>=0.10.2")
np.random.set_state(_state)
