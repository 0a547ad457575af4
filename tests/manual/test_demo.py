import sys
from importlib.util import find_spec

import numpy as np
import pytest
import torch
from PIL import Image
from scipy import ndimage
from skimage import data, filters, measure, segmentation

import xla_ops
from torch_bridge.demo import __main__ as demo
from torch_bridge.demo import operators, pictures, pipelines, proposals

PHOTO = Image.fromarray(data.chelsea()[::4, ::4])


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    def run(*arguments):
        monkeypatch.chdir(tmp_path)
        monkeypatch.setattr(sys, "argv", ["demo", *map(str, arguments)])
        with pytest.raises(SystemExit) as exit:
            demo.main()
        return exit.value.code, "".join(capsys.readouterr())

    return run


def test_the_default_boxes_are_the_coins():
    seeds = np.select([data.coins() < 30, data.coins() > 150], [1, 2])
    coins = ndimage.binary_fill_holes(
        segmentation.watershed(filters.sobel(data.coins()), seeds) == 2
    )
    regions = [r.bbox for r in measure.regionprops(measure.label(coins)) if r.area > 500]
    expected = np.float32(regions)[:, [1, 0, 3, 2]]
    boxes, scores = proposals.propose(pictures.read(None))
    kept = xla_ops.nms(boxes, scores, pipelines.IOU_THRESHOLD)
    assert kept.count == len(expected) == 24
    assert xla_ops.box_iou(expected, kept.take(boxes)[:24]).max(1).min() > 0.5


@pytest.mark.rest
def test_a_pretrained_model(run, tmp_path):
    code, said = run("--model")
    assert not code and "cup" in said and "spoon" in said and "All three find the same: yes" in said
    assert all(f" {way} " in said for way in ("stock", "accelerate()", "jax.jit"))
    assert (tmp_path / "demo.png").exists()


@pytest.mark.rest
def test_a_model_in_a_folder(run, tmp_path):
    transformers = pytest.importorskip("transformers")
    backbone = transformers.ResNetConfig(
        embedding_size=8, hidden_sizes=[8] * 4, depths=[1] * 4, out_indices=[2, 3, 4]
    )
    sizes = dict(d_model=32, encoder_ffn_dim=16, decoder_ffn_dim=16, num_queries=5)
    config = transformers.DeformableDetrConfig(
        backbone_config=backbone, encoder_layers=1, decoder_layers=2, **sizes
    )
    torch.manual_seed(0)
    model = transformers.DeformableDetrForObjectDetection(config)
    model.class_embed[0].bias.data = torch.tensor([3.0, -3])
    model.save_pretrained(tmp_path / "model")
    size = dict(shortest_edge=64, longest_edge=96)
    transformers.DeformableDetrImageProcessor(size=size).save_pretrained(tmp_path / "model")
    code, said = run("--model", "model")
    assert not code and "Found: LABEL_0" in said and "All three find the same: yes" in said
    config.encoder_layers = 2
    config.save_pretrained(tmp_path / "model")
    code, said = run("--model", "model")
    assert code == 2 and "cannot load model: it lacks" in said


def test_the_default_photograph(run, tmp_path):
    code, said = run()
    assert "24 objects" in said
    assert not code and "agree to the bit: yes" in said and "but for rounding: yes" in said
    assert "Instruction set: " in said and "torchvision " in said
    assert Image.open(tmp_path / "demo.png").width > 1000


@pytest.mark.ci
@pytest.mark.parametrize("size", [(113, 75), (1, 1), (300, 2)])
def test_an_image_of_any_size(run, tmp_path, size):
    PHOTO.resize(size).save(tmp_path / "my photo.jpg")
    code, said = run("my photo.jpg", "-o", "out.png")
    assert not code and f"{size[0]} x {size[1]} pixels" in said and (tmp_path / "out.png").exists()


@pytest.mark.parametrize("shift", [0, 0.01])
def test_rounding_in_a_large_image_is_told_from_an_error(monkeypatch, shift):
    def in_torch(library, image, boxes, scores, right=pipelines.in_torch):
        return right(library, image, boxes + shift * (library is torch.ops.torchvision), scores)

    monkeypatch.setattr(pipelines, "in_torch", in_torch)
    monkeypatch.setattr(operators, "print_times", lambda *_, **__: None)
    image = pictures.read(
        None, lambda: np.asarray(Image.fromarray(data.coins()).resize((1024, 808)))
    )
    assert operators.demonstrate(image)[1] == (not shift)


@pytest.mark.parametrize("mode, suffix", [("RGBA", "png"), ("CMYK", "tif"), ("RGB", "bmp")])
def test_colour_modes(tmp_path, mode, suffix):
    PHOTO.convert(mode).save(path := tmp_path / f"photo.{suffix}")
    np.testing.assert_allclose(pictures.read(path), np.asarray(PHOTO) / 255, atol=1e-6)


def test_sixteen_bits_are_not_clipped(tmp_path):
    Image.fromarray(np.array([[0, 13107, 65535]], np.uint16)).save(path := tmp_path / "deep.png")
    np.testing.assert_allclose(pictures.read(path)[0, :, 0], [0, 0.2, 1], atol=1e-6)


def test_a_turned_camera(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    PHOTO.save(path := tmp_path / "turned.png", exif=exif)
    np.testing.assert_allclose(pictures.read(path), np.rot90(PHOTO, -1) / 255, atol=1e-6)


def test_no_file_is_replaced(tmp_path):
    (photo := tmp_path / "photo.png").write_text("mine")
    (tmp_path / "demo.png").hardlink_to(photo)
    (tmp_path / "demo-2.png").symlink_to("nowhere.png")
    for wanted, written in ("photo", "photo-2.png"), (".", "demo-3.png"), ("a.JPG", "a.JPG"):
        path = pictures.save(pictures.Figure((1, 1)), pictures.destination(tmp_path / wanted))
        assert path == tmp_path / written and Image.open(path).size == (80, 80)
    assert photo.read_text() == "mine"


def test_floats_with_nones(tmp_path):
    Image.fromarray(np.float32([[-1, np.nan, 4]])).save(path := tmp_path / "depth.tif")
    np.testing.assert_allclose(pictures.read(path)[0, :, 0], [0, 0.2, 1], atol=1e-6)


def test_bad_paths_are_named(run, tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    PHOTO.save(tmp_path / "demo.png")
    for arguments, words in [
        (["missing.jpg"], "cannot read missing.jpg"),
        (["notes.png"], "cannot read notes.png"),
        (["--model", "notes.png"], "put a photograph before --model"),
        (["--model", "."], "cannot load ." if find_spec("transformers") else "transformers"),
        (["demo.png"], "would overwrite demo.png"),
        (["demo.png", "-o", "demo"], "would overwrite demo.png"),
        (["-o", "out.v2"], "its suffix is none of"),
        (["demo.png", "-o", "nowhere/out.png"], "cannot write nowhere/out.png"),
    ]:
        code, said = run(*arguments)
        assert code == 2 and words in said
