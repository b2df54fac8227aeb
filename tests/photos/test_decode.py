"""Every kind of picture becomes the pixels that a viewer shows."""

import struct
import zlib

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageCms

from gpubench.data.photos import decode, describe_folder
from gpubench.data.photos.decode import UnreadablePictureError, read_picture
from gpubench.errors import InputError
from tests.photos.pictures import BLUE, GREEN, RED, WHITE, assert_close, flat, save

GREY = (51, 51, 51)


@pytest.fixture
def saved_and_read(tmp_path):
    def round_trip(picture, suffix, **options):
        picture.save(tmp_path / f"picture.{suffix}", **options)
        return read_picture(tmp_path / f"picture.{suffix}")

    return round_trip


@pytest.mark.parametrize(
    ("mode", "stored", "suffix", "shown"),
    [
        ("1", 1, "bmp", WHITE),
        ("L", 51, "jpg", GREY),
        ("I;16", 51 * 257, "png", GREY),
        ("I;16B", 51 * 257, "tif", GREY),
        ("I;16", 819, "png", GREY),
        ("I", 51 * 257, "pgm", GREY),
        ("I", 51, "tif", GREY),
        ("F", 0.2, "tif", GREY),
        ("F", float("nan"), "tif", (0, 0, 0)),
        ("P", GREEN, "gif", GREEN),
        ("LA", (0, 204), "png", GREY),
        ("RGBA", (*BLUE, 0), "png", WHITE),
        ("RGBA", (*RED, 204), "png", (255, 51, 51)),
        ("CMYK", (0, 255, 255, 0), "jpg", RED),
        ("CMYK", (0, 0, 0, 204), "tif", GREY),
    ],
)
def test_modes(saved_and_read, mode, stored, suffix, shown):
    assert_close(saved_and_read(Image.new(mode, (32, 8), stored), suffix), flat(shown, 64, 256))


@pytest.mark.parametrize("mode", ["P", "L", "I;16"])
def test_a_transparent_colour_is_white(saved_and_read, mode):
    assert_close(saved_and_read(Image.new(mode, (4, 4), 0), "png", transparency=0), 255)


@pytest.mark.parametrize("suffix", ["jpg", "png", "tif"])
@pytest.mark.parametrize(("orientation", "turns"), [(3, 2), (6, 1), (8, -1)])
def test_exif_rotation(saved_and_read, suffix, orientation, turns):
    upright = flat(GREY, 64, 256)
    upright[:32, :64] = WHITE
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    stored = Image.fromarray(np.rot90(upright, turns))
    assert_close(saved_and_read(stored, suffix, exif=exif), upright, tolerance=1)


def test_damaged_exif_is_ignored(saved_and_read):
    picture = Image.fromarray(flat(RED))
    assert_close(saved_and_read(picture, "png", exif=b"Exif\0\0junk"), flat(RED, 256, 256))


@pytest.mark.parametrize(
    ("size", "shape"),
    [((1, 1), (256, 256)), ((30_001, 1), (8, 256)), ((2, 30_001), (256, 8)), ((3, 2), (168, 256))],
)
def test_tiny_and_thin(saved_and_read, size, shape):
    assert_close(saved_and_read(Image.new("RGB", size, BLUE), "png"), flat(BLUE, *shape))


def test_strips_leave_no_seams(saved_and_read, monkeypatch):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (1601, 99), dtype=np.uint8))
    whole = saved_and_read(noise, "bmp")
    monkeypatch.setattr(decode, "_STRIP_PIXELS", 1000)
    assert_close(saved_and_read(noise, "bmp"), whole)


def test_a_large_jpeg_is_never_decoded_in_full(saved_and_read, monkeypatch):
    # Under this limit Pillow refuses the picture, and any strip of it, at full size.
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 512 * 512)
    assert_close(saved_and_read(Image.new("L", (4096, 4096), 51), "jpg"), 51)


@pytest.mark.parametrize("size", [(13_000, 13_000), (60_000, 60_000), (1, 2_000_000)])
def test_an_oversized_png_is_refused_from_its_header(tmp_path, size, recwarn):
    path = save(tmp_path / "vast.png")
    content = bytearray(path.read_bytes())
    content[16:24] = struct.pack(">II", *size)
    content[29:33] = struct.pack(">I", zlib.crc32(content[12:29]))
    path.write_bytes(content)
    with pytest.raises(InputError, match=r"vast\.png: .*over the limit of 150 megapixels"):
        describe_folder(tmp_path)
    assert not recwarn


def test_an_oversized_jpeg_is_refused_from_its_header(tmp_path):
    path = save(tmp_path / "vast.jpg")
    path.write_bytes(path.read_bytes().replace(struct.pack(">BHH", 8, 2, 16), b"\x08" + b"N " * 2))
    with pytest.raises(UnreadablePictureError, match=r"20,000 x 20,000 .* 250 megapixels"):
        read_picture(path)


def test_content_decides_the_format_not_the_suffix(tmp_path):
    path = save(tmp_path / "red.png").rename(tmp_path / "red.jpg")
    assert_close(read_picture(path), flat(RED, 32, 256))


def test_a_colour_profile_is_applied(saved_and_read):
    srgb = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    renamed = srgb.replace("sRGB".encode("utf-16-be"), "swap".encode("utf-16-be"))
    swapped = renamed.replace(b"rXYZ", b"----").replace(b"bXYZ", b"rXYZ").replace(b"----", b"bXYZ")
    for profile, shown in (swapped, BLUE), (srgb, RED), (b"damaged", RED):
        read = saved_and_read(Image.new("RGB", (32, 8), RED), "png", icc_profile=profile)
        assert_close(read, flat(shown, 64, 256))
