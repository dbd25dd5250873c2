"""COCO and LabelMe files as truth."""

from lesionfast.datasets.annotations.files import annotations_in, file_of, is_annotation, read

__all__ = ["annotations_in", "file_of", "is_annotation", "read"]
