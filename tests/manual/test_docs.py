"""The examples in the README, the docs and the notebooks run as they are written."""

import json
import re
from pathlib import Path

import jax
import numpy as np
import pytest

import xla_ops

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]


def examples_of(path):
    if path.suffix == ".ipynb":
        cells = json.loads(path.read_text())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return re.findall(r"```python\n(.*?)```", path.read_text(), re.S)


def is_run_here(path):
    """The jax device's page runs with its tests, and the notebook that downloads by `make`."""
    return examples_of(path) and path.name not in ("device.md", "detector.ipynb")


@pytest.mark.cases(quick=["README.md"], ci=["*.md"])
@pytest.mark.parametrize(
    "path",
    [path for path in [*PAGES, *sorted(ROOT.glob("notebooks/*.ipynb"))] if is_run_here(path)],
    ids=lambda path: path.name,
)
def test_examples_run(path, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    images = jax.device_count()
    features, boxes = np.ones((images, 1, 4, 4), "float32"), np.ones((images, 2, 4), "float32")
    names = dict(jax=jax, xla_ops=xla_ops, features=features, boxes=boxes)
    for example in examples_of(path):
        exec(example, names)


def test_the_page_shows_the_example_package_as_it_is():
    source = (ROOT / "examples/own_operator/src/own_operator/__init__.py").read_text()
    assert source in (ROOT / "docs/new_operator.md").read_text()


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("path", sorted(ROOT.glob("notebooks/*.ipynb")), ids=lambda path: path.name)
def test_notebooks_are_stored_with_pictures_and_no_warning(path):
    outputs = [o for cell in json.loads(path.read_text())["cells"] for o in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any(output.get("name") == "stderr" for output in outputs)
