"""The programs in examples/, for a few steps, and their reader of COCO folders."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

EXAMPLES = Path(__file__).parents[1] / "examples"
sys.path.append(str(EXAMPLES))
coco_data, shapes, scoring = map(pytest.importorskip, ("coco_data", "shapes", "scoring"))


def run(script, out, *options):
    """Its output, once it is known to have compiled its step once."""
    command = [sys.executable, EXAMPLES / script, f"--out={out}", *options]
    env = os.environ | {"JAX_LOG_COMPILES": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]
    processes = 1 + ("--processes=2" in options)
    assert done.stderr.count("Compiling jit(step)") == processes and "100%" in done.stderr
    assert "mAP" in done.stdout and np.asarray(Image.open(out / "detections.png")).std() > 0
    return done.stdout


def losses_of(tmp_path, *options):
    output = run("train_mask_rcnn.py", tmp_path, "--images=20", "--side=64", *options)
    assert "same detections in 4 of 4 images" in output
    return [*map(float, re.search(r"loss: (\S+) at the first step, (\S+) at", output).groups())]


def test_mask_rcnn_learns(tmp_path):
    first, last = losses_of(tmp_path, "--steps=20")
    assert last < 0.7 * first


def test_two_processes_have_the_losses_of_one(tmp_path):
    one, two = (losses_of(tmp_path, "--steps=3", f"--processes={count}") for count in (1, 2))
    assert two == pytest.approx(one, rel=1e-3)


def test_detr_learns(tmp_path):
    output = run("finetune_detr.py", tmp_path, "--images=150", "--steps=600")
    assert float(re.search(r"AP50 (\S+)", output)[1]) > 0.2


def test_a_folder_is_read_and_its_own_objects_score_one(tmp_path, capsys):
    """With COCO's own layout and ids, and images that are not square."""
    (tmp_path / "annotations").mkdir()
    note = dict(id=5, image_id=7, category_id=9, bbox=[20, 10, 40, 30])
    note["segmentation"] = [[20, 10, 60, 10, 60, 40, 20, 40]]
    for split in ("train2017", "val2017"):
        (tmp_path / split).mkdir()
        Image.new("L", (100, 50), 51).save(tmp_path / split / "a.png")
        content = dict(
            images=[dict(id=7, file_name="a.png", width=100, height=50)],
            categories=[dict(id=9, name="é"), dict(id=2, name="other")],
            annotations=[note, note | dict(id=6, iscrowd=1)],
        )
        file = tmp_path / f"annotations/instances_{split}.json"
        file.write_text(json.dumps(content, ensure_ascii=False), "utf-8-sig")
    (tmp_path / "annotations/captions_train2017.json").touch()
    _, data = coco_data.read_folder(tmp_path, 50, with_masks=True)
    batch = data.batch([7])
    targets = {name: rows[0] for name, rows in batch["targets"].items()}
    assert data.names == ["other", "é"] and batch["sizes"].tolist() == [[25, 50]]
    assert np.allclose(batch["images"][0, :, :25], 0.2) and not batch["images"][0, :, 25:].any()
    assert targets["boxes"][0].tolist() == [10, 5, 30, 20] and targets["labels"][0] == 1
    assert targets["valid"].tolist() == [True, False] and targets["masks"][0].sum() == 300
    found = dict(boxes=targets["boxes"][:1], labels=[1], scores=[1])
    found["masks"] = np.float32(targets["masks"][:1, None])
    scoring.print_map(data, scoring.coco_results(data, 7, batch["sizes"][0], found))
    assert capsys.readouterr().out.count("mAP 1.000") == 2


@pytest.mark.parametrize(
    ("table", "change", "words"),
    [
        ("annotations", dict(bbox=[1, 2, -3, 4]), r"annotation 1 has the bbox \[1, 2, -3, 4\]"),
        ("annotations", dict(bbox=["1", "2", "3", "4"]), "no \\[x, y, width, height\\]"),
        ("annotations", dict(category_id=8), "unknown category_id 8"),
        ("annotations", dict(segmentation=[]), "no usable segmentation"),
        ("annotations", dict(id=2), "have the same id"),
        ("images", dict(width=None), 'entry 0 of "images" has no "width"'),
        ("images", dict(width=33), r"has the size \(32, 32\), and its annotations say \(33, 32\)"),
        ("images", dict(file_name="gone.png"), "names the image gone.png"),
        ("images", dict(file_name="annotations.json"), "cannot be read"),
        (None, None, r"annotations.json is not in COCO's format: .*line 1"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, table, change, words):
    file = shapes.draw_shapes(tmp_path, 5, 32) / "annotations.json"
    content = json.loads(file.read_text())
    if table:
        content[table][0].update(change)
    file.write_text(json.dumps(content)[: None if table else 99])
    with pytest.raises(coco_data.BadData, match=words):
        coco_data.read_folder(tmp_path, 32, with_masks=True)[1].batch([0])
