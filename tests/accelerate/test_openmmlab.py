"""OpenMMLab's own configs and training loop, on mmcv-lite."""

import importlib.util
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
MANUAL = (ROOT / "docs/accelerate.md").read_text()
pytest.importorskip("mmcv")
pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


@pytest.fixture(autouse=True)
def _accelerated():
    with torch_bridge.accelerate():
        yield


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
        exec(re.search(r"(?s)### Resuming.*?```py\n(.*?)```", MANUAL)[1], {})
        losses = run(4)
    finally:
        torch.serialization.clear_safe_globals()
        torch.serialization.add_safe_globals(known)
    assert len(losses) == 4 and np.array_equal(losses[:2], first) and losses[3] < losses[0]
