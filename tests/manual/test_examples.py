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

EXAMPLES = Path(__file__).parents[2] / "examples"
sys.path.append(str(EXAMPLES))
coco_data, command_line, scoring = map(
    pytest.importorskip, ("coco_data", "command_line", "scoring")
)


def run(script, out, *options):
    """Its output, once it is known to have compiled its step once."""
    command = [sys.executable, EXAMPLES / script, f"--out={out}", *options]
    env = os.environ | {"JAX_LOG_COMPILES": "1", "PYTHONPATH": os.pathsep.join(sys.path)}
    done = subprocess.run(command, env=env, text=True, capture_output=True)
    assert done.returncode == 0, done.stderr[-3000:]
    processes = 1 + ("--processes=2" in options)
    assert done.stderr.count("Compiling jit(step)") == processes and "100%" in done.stderr
    assert np.asarray(Image.open(out / "detections.png")).std() > 0
    assert ("cars" if "pointnet" in script else "mAP") in done.stdout
    return done.stdout


def losses_of(tmp_path, *options):
    output = run("train_mask_rcnn.py", tmp_path, "--images=20", "--side=64", *options)
    assert "same detections in 4 of 4 images" in output
    return [*map(float, re.search(r"loss: (\S+) at the first step, (\S+) at", output).groups())]


@pytest.mark.rest
def test_mask_rcnn_learns(tmp_path):
    first, last = losses_of(tmp_path, "--steps=20")
    assert last < 0.7 * first


@pytest.mark.rest
def test_mask_rcnn_takes_any_side_and_keeps_earlier_results(tmp_path):
    (tmp_path / "weights.pt").write_text("earlier")
    Image.radial_gradient("L").save(tmp_path / "detections.png")
    output = run("train_mask_rcnn.py", tmp_path, "--images=10", "--side=50", "--steps=1")
    assert "same detections in 2 of 2" in output and f"{tmp_path / 'run-2'}" in output
    assert (tmp_path / "weights.pt").read_text() == "earlier"
    assert {*os.listdir(tmp_path / "run-2")} == {"weights.pt", "labels.txt", "detections.png"}


@pytest.mark.rest
def test_two_processes_have_the_losses_of_one(tmp_path):
    one, two = (losses_of(tmp_path, "--steps=3", f"--processes={count}") for count in (1, 2))
    assert two == pytest.approx(one, rel=1e-3)


@pytest.mark.rest
def test_pointnet_learns(tmp_path):
    output = run("train_pointnet.py", tmp_path, "--steps=300")
    assert int(re.search(r"find (\d+) of 400 cars", output)[1]) > 100
    assert "head.layers.0.kernel" in np.load(tmp_path / "weights.npz")


@pytest.mark.rest
def test_detr_learns(tmp_path):
    output = run("finetune_detr.py", tmp_path, "--images=150", "--steps=600")
    assert float(re.search(r"AP50 (\S+)", output)[1]) > 0.2


@pytest.mark.rest
def test_detr_refuses_a_model_that_would_be_random(tmp_path):
    import finetune_detr
    import transformers

    transformers.ResNetConfig().save_pretrained(tmp_path / "other")
    backbone = transformers.ResNetConfig(hidden_sizes=[8] * 4, depths=[1] * 4)
    config = transformers.DetrConfig(backbone_config=backbone, encoder_layers=1, decoder_layers=1)
    model = transformers.DetrForObjectDetection(config)
    model.config.encoder_layers = 2
    model.save_pretrained(tmp_path / "partial")
    for name, words in (
        ("other", "not a DETR"),
        ("partial", "lacks .* weights"),
        ("", "cannot load"),
    ):
        with pytest.raises(coco_data.BadData, match=words):
            finetune_detr.load(str(tmp_path / name))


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


def export(root, file, folder, splits=("",), change=None, prefix=""):
    """Ten pictures a split, each with a white rectangle. All splits use the same file names."""
    for shift, split in enumerate(splits):
        (pictures := root / folder.format(split)).mkdir(parents=True, exist_ok=True)
        content = dict(images=[], annotations=[], categories=[dict(id=0, name="tile")])
        for i in range(10):
            x, y, picture = 4 + i, 2 + 10 * shift, Image.new("L", (64, 48))
            picture.paste(255, (x, y, x + 20, y + 14))
            picture.save(pictures / f"{i}.png")
            content["images"].append(dict(id=i, file_name=f"{prefix}{i}.png", width=64, height=48))
            note = dict(id=i, image_id=i, category_id=0, bbox=[x, y, 20, 14])
            note["segmentation"] = [[x, y, x + 20, y, x + 20, y + 14, x, y + 14]]
            content["annotations"].append(note)
        if change:
            change(content, split)
        (path := root / file.format(split)).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(content))
    return root


def each(table, new):
    """A change of every row of a table."""
    return lambda content, _: [row.update(new(row)) for row in content[table]]


def painted(note):
    (x, y, width, height), mask = note["bbox"], np.zeros((48, 64), bool)
    mask[y : y + height, x : x + width] = True
    edges = np.flatnonzero(np.diff(mask.T.ravel())) + 1
    counts = np.diff([0, *edges, mask.size]).tolist()
    return dict(iscrowd=1, segmentation=dict(counts=counts, size=[48, 64]))


def roboflow(content, _):
    content["categories"] = [
        dict(id=0, name="tiles", supercategory="none"),
        dict(id=1, name="tile", supercategory="tiles"),
    ]
    for note in content["annotations"]:
        note.update(category_id=1, bbox=[*map(str, note["bbox"])])


def numbered_by_split(content, split):
    if split != "train":
        content["categories"] = [dict(id=0, name="rare"), dict(id=7, name="tile")]
        each("annotations", lambda _: dict(category_id=7))(content, split)


def text_ids(content, split):
    each("images", lambda row: dict(id=f"image {row['id']}"))(content, split)
    new = lambda row: dict(id="a", image_id=f"image {row['id']}", category_id="0")  # noqa: E731
    each("annotations", new)(content, split)


CVAT = each("annotations", lambda note: painted(note) | dict(attributes=dict(occluded=False)))
PACKED = each(
    "annotations",
    lambda note: dict(
        bbox=[],
        area=-1,
        segmentation=dict(
            size=[48, 64],
            counts=coco_data.masks.frPyObjects(note["segmentation"], 48, 64)[0]["counts"].decode(),
        ),
    ),
)
LAYOUTS = {
    "Roboflow": ("{}/_annotations.coco.json", "{}", ("train", "valid", "test"), roboflow),
    "no validation": ("{}/_annotations.coco.json", "{}", ("train", "test")),
    "CVAT task": ("annotations/instances_default.json", "images/default", [""], CVAT),
    "CVAT project": ("annotations/instances_{}.json", "images/{}", ("Train", "Validation"), CVAT),
    "CVAT tasks": ("{}/annotations/instances_default.json", "{}/images", ("train", "val")),
    "Label Studio": ("result.json", "images", [""], None, "images\\"),
    "Label Studio's storage": ("result.json", "images", [""], None, "..\\..\\media\\upload\\4\\"),
    "FiftyOne": ("labels.json", "data"),
    "FiftyOne's splits": ("{}/labels.json", "{}/data", ("train", "validation"), numbered_by_split),
    "text ids": ("{}.json", "images/{}2024", ("train", "val"), text_ids),
    "masks alone": ("a.json", ".", [""], PACKED),
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_exports_are_read_and_score_one(tmp_path, capsys, layout):
    (tmp_path / "info.json").write_text('{"name": "tiles"}')
    training, held_out = coco_data.read_folder(export(tmp_path, *LAYOUTS[layout]), 64, True)
    assert training.names == held_out.names and training.names[0] == "tile"
    for data in (training, held_out):
        batch = data.batch(data.ids)
        targets = {name: rows[:, 0] for name, rows in batch["targets"].items()}
        assert targets["valid"].all() and not targets["labels"].any()
        np.testing.assert_array_equal(targets["masks"], batch["images"][:, 0])
        for mask, (x1, y1, x2, y2) in zip(
            targets["masks"], targets["boxes"].astype(int), strict=True
        ):
            assert mask[y1:y2, x1:x2].sum() == 280 == (x2 - x1) * (y2 - y1)
    results = []
    for image, box, mask in zip(held_out.ids, targets["boxes"], targets["masks"], strict=True):
        found = dict(boxes=[box], labels=[0], scores=[1], masks=np.float32(mask[None, None]))
        results += scoring.coco_results(held_out, image, (48, 64), found)
    scoring.print_map(held_out, results)
    assert capsys.readouterr().out.count("mAP 1.000") == 2
    scoring.print_map(held_out, results[: len(results) // 2])
    assert capsys.readouterr().out.count("mAP 0.505") == 2  # 51 of the 101 levels of recall.


def test_crowds_are_learnt_or_ignored_on_request(tmp_path):
    export(tmp_path, "a.json", ".", change=each("annotations", painted))
    training, _ = coco_data.read_folder(tmp_path, 64, True, crowds="learn")
    assert training.batch(training.ids)["targets"]["valid"].sum() == 8
    with pytest.raises(coco_data.BadData, match="--crowds learn"):
        coco_data.read_folder(export(tmp_path, "a.json", ".", change=CVAT), 64, True, "ignore")


def test_a_box_that_cvat_turned(tmp_path):
    turned = dict(bbox=[20, 20, 20, 10], segmentation=[], attributes=dict(rotation=90.0))
    export(tmp_path, "a.json", ".", change=each("annotations", lambda _: turned))
    boxes = coco_data.read_folder(tmp_path, 64, False)[1].batch([0])["targets"]["boxes"]
    np.testing.assert_allclose(boxes, [[[25, 15, 35, 35]]], atol=1e-4)


def test_a_picture_listed_twice_is_not_both_learnt_and_held_out(tmp_path):
    def change(content, _):
        content["images"][1]["file_name"] = "0.png"
        content["images"].append(dict(id=10, file_name="0.png", width=None, height=None))

    training, held_out = coco_data.read_folder(
        export(tmp_path, "a.json", ".", [""], change), 64, True
    )
    assert held_out.ids == [0, 5, 10] and training.ids == [2, 3, 4, 6, 7, 8, 9]


def first(table, **new):
    return lambda content, _: content[table][0].update(new)


def every(**new):
    return each("annotations", lambda _: new)


FAULTS = {
    r"annotation 0 has the bbox \[1, 2, -3, 4\]": first("annotations", bbox=[1, 2, -3, 4]),
    r"no \[x, y, width, height\]": first("annotations", bbox=["1,5", 2, 3, 4]),
    "outside its image": first("annotations", bbox=[70, 2, 3, 4]),
    "unknown category_id 8": first("annotations", category_id=8),
    "unknown image_id 'x'": first("annotations", image_id="x"),
    "no usable segmentation. finetune_detr": first("annotations", segmentation=[]),
    "polygons are": first("annotations", segmentation=[[1, 2, 3, 4, 5, float("nan")]]),
    "mask of size": first("annotations", segmentation=dict(size=[64, 48], counts=[0, 3072])),
    "do not add up": first("annotations", segmentation=dict(size=[48, 64], counts=[0, 9])),
    "neither 0 nor 1": first("annotations", iscrowd="yes"),
    "is there twice": lambda content, _: content["annotations"].extend(content["annotations"]),
    "have the same id, 1": first("images", id="1"),
    r"width and height \[None, 48\]": first("images", width=None),
    r"size \(64, 48\), and its annotations say \(65, 48\)": first("images", width=65),
    "names the image gone.png": first("images", file_name="gone.png"),
    "a.json cannot be read": first("images", file_name="a.json"),
    'all have "iscrowd": 1': each("annotations", painted),
    "fractions of the image": every(bbox=[0.1, 0.2, 0.5, 0.5]),
    r"\[x1, y1, x2, y2\] must be": every(bbox=[40, 20, 60, 40]),
    "8 training images: none is annotated": every(bbox=[9, 9, 0, 0]),
    "too small at --side 32": every(bbox=[9, 9, 0.1, 5]),
    "2 held-out images: none": lambda content, _: content.update(
        annotations=content["annotations"][1:5]
    ),
}


@pytest.mark.parametrize("words", FAULTS)
def test_a_bad_file_is_named_with_its_cause(tmp_path, words):
    with pytest.raises(coco_data.BadData, match=words):
        coco_data.read_folder(export(tmp_path, "a.json", ".", change=FAULTS[words]), 32, True)


@pytest.mark.parametrize(
    ("name", "words"),
    [("val/5.png", "5.png cannot be read"), ("val.json", "val.json is not in COCO's .*line 1")],
)
def test_a_file_that_is_cut_short_is_found_at_once(tmp_path, name, words):
    file = export(tmp_path, "{}.json", "{}", ("train", "val")) / name
    file.write_bytes(file.read_bytes()[:-40])
    with pytest.raises(coco_data.BadData, match=words):
        coco_data.read_folder(tmp_path, 32, True)


def test_a_missing_picture_is_not_taken_from_another_split(tmp_path):
    (export(tmp_path, "{}.json", "{}", ("train", "val")) / "val/3.png").unlink()
    with pytest.raises(coco_data.BadData, match=r"val\.json names the image 3\.png"):
        coco_data.read_folder(tmp_path, 32, True)


def test_a_turned_photograph_with_its_stored_size(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("L", (64, 48)).save(export(tmp_path, "a.json", ".") / "5.png", exif=exif)
    with pytest.raises(coco_data.BadData, match="EXIF tag turns it"):
        coco_data.read_folder(tmp_path, 32, True)


def test_a_save_replaces_nothing_and_leaves_no_half(tmp_path):
    def write(folder):
        (folder / "weights.pt").write_text("new")

    def interrupted(folder):
        write(folder)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        command_line.save_model(tmp_path, interrupted)
    assert not os.listdir(tmp_path) and command_line.save_model(tmp_path, write) == tmp_path
    (tmp_path / "weights.pt").write_text("earlier")
    (tmp_path / "run-2").symlink_to("nowhere")
    assert command_line.save_model(tmp_path, write) == tmp_path / "run-3"
    assert [(tmp_path / f / "weights.pt").read_text() for f in (".", "run-3")] == ["earlier", "new"]


def test_a_file_as_the_folder_of_results_is_found_at_once(tmp_path):
    arguments = [
        f"--data={export(tmp_path, 'a.json', '.')}",
        f"--out={tmp_path}/0.png",
        "--side=32",
    ]
    with pytest.raises(coco_data.BadData, match="no folder to write in"):
        command_line.read_data(
            command_line.common_options("").parse_args(arguments), tmp_path, True
        )
