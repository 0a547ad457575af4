"""The examples in the README, the docs and the notebooks run as they are written."""

import json
import re
from importlib.metadata import distributions
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(ROOT.glob("docs/**/*.md"))]
NOTEBOOKS = sorted(ROOT.glob("notebooks/*.ipynb"))
RUN_ELSEWHERE = (
    "deploying.md",  # exports/test_runtimes.py, which builds the runtimes' libraries
    "device.md",  # device/registered/test_training.py, since registering cannot be undone
    "openmmlab.md",  # accelerate/test_openmmlab.py, which has a checkpoint to resume from
    "detector.ipynb",  # `make notebooks`, since it downloads weights
)
SLOW = ("detectors.md",)
# Packages that the `test` extra lacks.
NEEDS = {"new_operator.md": "own_operator"}


def examples_of(path):
    if path.suffix == ".ipynb":
        cells = json.loads(path.read_text())["cells"]
        return ["".join(cell["source"]) for cell in cells if cell["cell_type"] == "code"]
    return re.findall(r"```python\n(.*?)```", path.read_text(), re.S)


RUN_HERE = [p for p in PAGES + NOTEBOOKS if examples_of(p) and p.name not in RUN_ELSEWHERE]


@pytest.mark.cases(quick=["README.md"], ci=[p.name for p in PAGES if p.name not in SLOW])
@pytest.mark.parametrize("path", RUN_HERE, ids=lambda path: path.name)
def test_examples_run(path, tmp_path, monkeypatch):
    # Not by import, since the folder in examples/ passes for the package when that is on the path.
    if path.name in NEEDS and not any(distributions(name=NEEDS[path.name])):
        pytest.skip(f"it needs {NEEDS[path.name]}")
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MPLBACKEND", "agg")
    names = {"__name__": "__main__"}
    for example in examples_of(path):
        exec(example, names)


def test_the_only_block_that_is_not_run_is_the_example_package_as_it_is():
    source = (ROOT / "examples/own_operator/src/own_operator/__init__.py").read_text()
    blocks = [re.findall(r"```py\n(.*?)```", path.read_text(), re.S) for path in PAGES]
    assert [*filter(None, blocks)] == [[source]]


@pytest.mark.parametrize("path", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda path: path.name)
def test_links_lead_somewhere(path):
    for file, anchor in re.findall(r"\]\(([\w./]*)(?:#([\w-]+))?\)", path.read_text()):
        target = path.parent / file if file else path
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", h).lower().replace(" ", "-") for h in headings]


@pytest.mark.parametrize("path", NOTEBOOKS, ids=lambda path: path.name)
def test_notebooks_are_stored_with_pictures_and_no_warning(path):
    outputs = [o for cell in json.loads(path.read_text())["cells"] for o in cell.get("outputs", [])]
    assert any("image/png" in output.get("data", {}) for output in outputs)
    assert not any(output.get("name") == "stderr" for output in outputs)
