"""Which files are pictures, and which of those Pillow can decode here."""

from functools import cache

from PIL import Image

# Pillow knows more, but some are not pictures (HDF5, MPEG) and one runs Ghostscript (EPS).
_FORMATS = ("JPEG", "PNG", "GIF", "BMP", "TIFF", "WEBP", "AVIF", "JPEG2000", "PPM", "PCX", "TGA")

_PHONE_SUFFIXES = {".heic", ".heif", ".hif", ".avif", ".jxl"}
_CAMERA_RAW_SUFFIXES = {".arw", ".cr2", ".cr3", ".dng", ".nef", ".orf", ".pef", ".raf", ".rw2"}
_SPECIALIST_SUFFIXES = {".dcm", ".eps", ".exr", ".psd", ".svg", ".xcf"}
# Worth a note that names them, unless they are readable too, as AVIF is from Pillow 11.3.
RARER_SUFFIXES = frozenset(_PHONE_SUFFIXES | _CAMERA_RAW_SUFFIXES | _SPECIALIST_SUFFIXES)


@cache
def readable_formats() -> tuple[str, ...]:
    installed = set(Image.registered_extensions().values())
    return tuple(name for name in _FORMATS if name in installed)


@cache
def readable_suffixes() -> frozenset[str]:
    known = Image.registered_extensions()
    # An MPO is a JPEG with further frames after it.
    return frozenset(suffix for suffix, name in known.items() if name in (*_FORMATS, "MPO"))
