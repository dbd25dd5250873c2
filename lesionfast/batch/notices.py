"""What a run has to tell, beside its counts."""

from typing import Literal, NamedTuple


class Notice(NamedTuple):
    """Something that a run did with a person's work, or could not finish.

    Attributes
    ----------
    kind : str
        ``"adopted"``: an edited mask became a correction. ``"not_adopted"``: an edited mask could
        not be used. ``"set_aside"``: a file that was not as lesionfast wrote it is now in
        ``set-aside/``. ``"unused_correction"``: the photograph has changed since it was corrected.
        ``"older_masks"``: the masks so far are from a release with other defaults.
        ``"not_exported"``: ``manifest.csv`` or ``coco.json`` is out of date.
    name : str
        The file's path in the output folder, or the image's name.
    detail : str
        The rest of a sentence that begins with the name.

    Examples
    --------
    >>> from lesionfast.batch.notices import Notice
    >>> print(Notice("adopted", "masks/a_segmentation.png", "was edited, and is now a correction"))
    masks/a_segmentation.png was edited, and is now a correction
    """

    kind: Literal[
        "adopted", "not_adopted", "set_aside", "unused_correction", "older_masks", "not_exported"
    ]
    name: str
    detail: str

    def __str__(self) -> str:
        return f"{self.name} {self.detail}"
