"""One function a score."""
