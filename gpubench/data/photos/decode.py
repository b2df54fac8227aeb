"""One picture file to a small, upright RGB array, in bounded memory."""

import io
from contextlib import closing, suppress
from pathlib import Path

import numpy as np
from PIL import ExifTags, Image, ImageOps, JpegImagePlugin, UnidentifiedImageError

from gpubench.data.photos.formats import readable_formats

WORKING_SIDE = 256
THUMBNAIL_SIDE = 96
MAX_PIXELS = 150_000_000
# A JPEG is decoded at down to an eighth of its size, so 200-megapixel cameras fit.
MAX_JPEG_PIXELS = 250_000_000
MAX_SIDE = 1_000_000

# Three wavelet scales halve each side three times.
_SIDE_STEP = 8
_STRIP_PIXELS = 1_000_000


class UnreadablePictureError(Exception):
    """A file gave no picture. The message is the reason, as a clause."""


class OverBudgetError(Exception):
    """Decoding would hold more pixels than the caller allowed."""


def read_picture(path: Path, pixel_budget: int = MAX_JPEG_PIXELS) -> np.ndarray:
    """Return the picture as (rows, columns, 3) uint8 at its `working_size`."""
    try:
        with closing(_open(path)) as picture:
            _check_size(picture)
            stored_pixels = _pixels(picture)
            width, height = working_size(*picture.size)
            picture.draft(None, (2 * width, 2 * height))
            # A progressive JPEG holds all its coefficients, however small the draft.
            held_pixels = stored_pixels if "progressive" in picture.info else _pixels(picture)
            if held_pixels > pixel_budget:
                raise OverBudgetError
            return np.asarray(_upright_miniature(picture))
    except (UnreadablePictureError, OverBudgetError):
        raise
    except Exception as error:  # Pillow's decoders report damage with nearly any type.
        raise UnreadablePictureError(_reason(error)) from error


def thumbnail(rgb: np.ndarray) -> bytes:
    """Return a JPEG of about 2 kB, with none of the file's metadata."""
    picture, content = Image.fromarray(rgb), io.BytesIO()
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    picture.save(content, "jpeg", quality=65, optimize=True)
    return content.getvalue()


def working_size(width: int, height: int) -> tuple[int, int]:
    """Return the size with a longer side of 256 and the nearest shape in multiples of 8."""
    steps = WORKING_SIDE / _SIDE_STEP / max(width, height)
    return _SIDE_STEP * max(1, round(width * steps)), _SIDE_STEP * max(1, round(height * steps))


def _open(path: Path) -> Image.Image:
    # `Image.open` would apply Pillow's process-wide size limit, which is not ours to change.
    with suppress(SyntaxError):
        return JpegImagePlugin.JpegImageFile(path)
    return Image.open(path, formats=readable_formats())


def _pixels(picture: Image.Image) -> int:
    return picture.width * picture.height


def _check_size(picture: Image.Image) -> None:
    limit = MAX_JPEG_PIXELS if picture.format == "JPEG" else MAX_PIXELS
    if _pixels(picture) > limit or max(picture.size) > MAX_SIDE:
        raise UnreadablePictureError(
            f"at {picture.width:,} x {picture.height:,} it is over the limit of "
            f"{limit // 10**6} megapixels or {MAX_SIDE:,} pixels a side; save a smaller copy"
        )


def _reason(error: Exception) -> str:
    if isinstance(error, Image.DecompressionBombError):
        return f"it is over the limit of {MAX_PIXELS // 10**6} megapixels; save a smaller copy"
    if isinstance(error, UnidentifiedImageError):
        return "it is broken, or not in a picture format that gpubench reads"
    if isinstance(error, MemoryError):
        return "there is too little memory to decode it; save a smaller copy"
    if isinstance(error, OSError) and error.strerror:
        return f"it cannot be read ({error.strerror})"
    return f"it is broken ({str(error).rstrip('.') or type(error).__name__})"


def _upright_miniature(picture: Image.Image) -> Image.Image:
    picture.load()
    size = working_size(*picture.size)
    miniature = _reduced_rgb(picture, size).resize(size, Image.Resampling.BICUBIC)
    with suppress(Exception):  # With a damaged profile, the colours are taken as sRGB.
        miniature = _in_srgb(miniature, picture.info["icc_profile"])
    # Turning the miniature spares a full-size copy. Damaged EXIF does not spoil the pixels.
    with suppress(Exception):
        tag = ExifTags.Base.Orientation
        miniature.getexif()[tag] = picture.getexif().get(tag, 1)
        ImageOps.exif_transpose(miniature, in_place=True)
    return miniature


def _in_srgb(miniature: Image.Image, icc_profile: bytes) -> Image.Image:
    """Phones save Display P3, whose numbers mean stronger colours than the same ones in sRGB."""
    from PIL import ImageCms

    profile = ImageCms.ImageCmsProfile(io.BytesIO(icc_profile))
    if "sRGB" in ImageCms.getProfileDescription(profile):
        return miniature
    return (
        ImageCms.profileToProfile(miniature, profile, ImageCms.createProfile("sRGB")) or miniature
    )


def _reduced_rgb(picture: Image.Image, size: tuple[int, int]) -> Image.Image:
    """Average blocks of pixels down to 2 to 4 times `size`, converting a strip at a time."""
    width, height = picture.size
    across, down = max(1, width // (2 * size[0])), max(1, height // (2 * size[1]))
    reduced = Image.new("RGB", (-(-width // across), -(-height // down)))
    white = _white_level(picture)
    rows = down * max(1, _STRIP_PIXELS // (width * down))
    for top in range(0, height, rows):
        strip = picture.crop((0, top, width, min(top + rows, height)))
        reduced.paste(_to_rgb(strip, white).reduce((across, down)), (0, top // down))
    return reduced


def _white_level(picture: Image.Image) -> float | None:
    """Return the value that means white in a grey picture of over 8 bits, else None."""
    if not picture.mode.startswith(("I", "F")):
        return None
    # Files state no range, and cameras save 12 bits in 16. So take the first usual range that
    # holds the picture: in the next, it would be all but black.
    values = np.asarray(picture)
    brightest = float(values.max(where=np.isfinite(values), initial=0))
    return next((usual for usual in (1, 255, 4095, 65535) if brightest <= usual), brightest)


def _to_rgb(strip: Image.Image, white: float | None) -> Image.Image:
    if white is not None:
        # Pillow's own conversion clips at 255, which turns a 16-bit picture white.
        values = np.nan_to_num(np.asarray(strip, dtype=np.float64)).clip(0, white)
        if "transparency" in strip.info:
            values[values == strip.info["transparency"]] = white
        strip = Image.fromarray(np.rint(values * (255 / white)).astype(np.uint8))
    if strip.has_transparency_data:
        strip = Image.alpha_composite(Image.new("RGBA", strip.size, "white"), strip.convert("RGBA"))
    return strip.convert("RGB")
