"""A folder of photographs to 144 colour and texture features each, as docs/photos.md defines."""

from gpubench.data.photos.folder import PhotoFeatures, describe_folder

__all__ = ["PhotoFeatures", "describe_folder"]
