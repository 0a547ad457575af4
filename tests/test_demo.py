import sys

import numpy as np
import pytest
from PIL import Image
from skimage import data

from torch_bridge.demo import __main__ as demo
from torch_bridge.demo import pictures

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


def test_the_default_photograph(run, tmp_path):
    code, said = run()
    assert not code and "agree to the bit: yes" in said and "but for rounding: yes" in said
    assert "Instruction set: " in said and "torchvision " in said
    assert Image.open(tmp_path / "demo.png").width > 1000


@pytest.mark.parametrize("size", [(113, 75), (1, 1), (300, 2)])
def test_an_image_of_any_size(run, tmp_path, size):
    PHOTO.resize(size).save(tmp_path / "my photo.jpg")
    code, said = run("my photo.jpg", "-o", "out.png")
    assert not code and f"{size[0]} x {size[1]} pixels" in said and (tmp_path / "out.png").exists()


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


def test_bad_paths_are_named(run, tmp_path):
    (tmp_path / "notes.png").write_text("not a picture")
    PHOTO.save(tmp_path / "demo.png")
    for arguments, words in [
        (["missing.jpg"], "cannot read missing.jpg"),
        (["notes.png"], "cannot read notes.png"),
        (["demo.png"], "would overwrite demo.png"),
        (["demo.png", "-o", "nowhere/out.png"], "cannot write nowhere/out.png"),
    ]:
        code, said = run(*arguments)
        assert code == 2 and words in said
