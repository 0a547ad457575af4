"""OpenMMLab's own configs and training loop, on mmcv-lite."""

import re
from pathlib import Path

import numpy as np
import pytest
import torch
from support import openmmlab

import torch_bridge

ROOT = Path(__file__).parents[2]
# `make test-all` stores there what a compiled mmcv gives.
COMPILED = ROOT / "build/mmcv/results"
MANUAL = (ROOT / "docs/openmmlab.md").read_text()
pytest.importorskip("mmcv")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")
# These have equal scores, which mmcv orders as it likes.
TIED = "crowddet csl"


@pytest.fixture(autouse=True)
def _accelerated():
    with torch_bridge.accelerate():
        yield


def stored_configs():
    stored = sorted(file.relative_to(COMPILED) for file in COMPILED.glob("*/*/*"))
    return [file.with_suffix("").as_posix() for file in stored]


@pytest.mark.rest
@pytest.mark.parametrize("name", stored_configs())
def test_a_config_gives_what_a_compiled_mmcv_gives(name):
    family, stored = name.split("/")[1], COMPILED / f"{name}.npz"
    got = openmmlab.run(name)
    if family in TIED.split() or not stored.exists():  # It has no CPU kernel for some.
        assert got["loss"] > 0 and all(np.isfinite(x).all() for x in got.values())
        return
    expected = np.load(stored)
    assert set(got) == set(expected)
    for key, theirs in expected.items():
        if key == "best box" and len(set(expected["scores"][:2])) == 1:
            continue
        # The two sides have different PyTorch builds, and a rounding can switch a ReLU.
        share = 2e-3 if key.startswith("gradient") else 3e-4
        largest = np.abs(theirs[np.isfinite(theirs)]).max(initial=0)
        np.testing.assert_allclose(got[key], theirs, rtol=0, atol=share * largest, err_msg=key)


@pytest.mark.rest
def test_a_runner_trains_saves_and_resumes(tmp_path):
    from mmengine.runner import Runner

    def run(steps):
        model = openmmlab.build("mmdet/retinanet/retinanet_r18_fpn_1x_coco", **narrow)
        batch = openmmlab.batch_for(model)
        runner = Runner(
            model,
            str(tmp_path),
            train_dataloader=torch.utils.data.DataLoader([0], collate_fn=lambda _: batch),
            train_cfg=dict(by_epoch=True, max_epochs=steps),
            optim_wrapper=dict(optimizer=dict(type="SGD", lr=0.01, momentum=0.9)),
            log_level="ERROR",
            resume=True,
        )
        runner.train()
        return runner.message_hub.get_scalar("train/loss").data[0]

    narrow = dict(neck=dict(out_channels=8), bbox_head=dict(in_channels=8, feat_channels=8))
    first = run(2)
    known = torch.serialization.get_safe_globals()
    try:
        exec(re.search(r"(?s)## Resuming.*?```python\n(.*?)```", MANUAL)[1], {})
        losses = run(4)
    finally:
        torch.serialization.clear_safe_globals()
        torch.serialization.add_safe_globals(known)
    assert len(losses) == 4 and np.array_equal(losses[:2], first) and losses[3] < losses[0]
