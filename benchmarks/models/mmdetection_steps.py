"""Takes a step of mmdetection's Mask R-CNN with DCNv2 for each line that it reads, and answers.

It imports nothing of ours, so that it also runs beside a compiled mmcv.
"""

import contextlib
import sys
from pathlib import Path

import torch

CONFIG = ".mim/configs/dcnv2/mask-rcnn_r50-mdconv-c3-c5_fpn_1x_coco.py"


def main(height: int, width: int) -> None:
    import mmcv

    mmcv.__version__ = min(mmcv.__version__, "2.1.0")  # mmdetection refuses conda-forge's 2.2.0.
    import mmdet
    from mmdet.testing import demo_mm_inputs
    from mmengine import Config
    from mmengine.registry import MODELS, init_default_scope

    init_default_scope("mmdet")
    config = Config.fromfile(Path(mmdet.__file__).parent / CONFIG).model
    config.test_cfg.rcnn.score_thr = 0.012
    torch.manual_seed(0)
    model = MODELS.build(config)
    for name, parameter in model.named_parameters():
        if name.endswith("conv_offset.bias"):
            torch.nn.init.normal_(parameter)
    optimizer = torch.optim.SGD(model.parameters(), lr=0, momentum=0.9)
    batch = demo_mm_inputs(1, (3, height, width), [8], 80, with_mask=True)
    batch["data_samples"][0].set_metainfo({"scale_factor": (1.0, 1.0)})
    for line in sys.stdin:
        torch.manual_seed(0)
        if line.strip() == "inference":
            with torch.inference_mode():
                model.eval().val_step(batch)
        else:
            optimizer.zero_grad()
            losses = model.train()(**model.data_preprocessor(batch, True), mode="loss")
            model.parse_losses(losses)[0].backward()
            optimizer.step()
        print("done", file=sys.__stdout__, flush=True)


if __name__ == "__main__":
    with contextlib.redirect_stdout(sys.stderr):
        main(*map(int, sys.argv[1:]))
