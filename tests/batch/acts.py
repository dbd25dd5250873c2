"""What people do to photographs and to a run's folder."""

import contextlib
import os
import sys

import numpy as np
from PIL import Image

from lesionfast import Spline
from lesionfast.batch.folder import RunFolder
from lesionfast.review.queue import id_of
from lesionfast.review.session import Decision, Drawing, ReviewSession
from tests.helpers import manifest

SHAPE = (90, 120)


def counts(summary):
    return summary.segmented, summary.failed, summary.already_done


def kinds(summary):
    return sorted(notice.kind for notice in summary.notices)


def circle(row=30, column=40, radius=12):
    return Spline.ellipse((row, column), radius)


def mask_of(out, image):
    return np.asarray(Image.open(out / manifest(out)[image]["mask"])) != 0


def paint(out, image, mask):
    Image.fromarray(mask * np.uint8(255)).save(out / manifest(out)[image]["mask"])


def review(out, image, verdict="accepted", curve=None):
    session = ReviewSession(RunFolder(str(out)))
    record = session.record(id_of(image))
    kind = {"accepted": "accept", "rejected": "reject", None: "revert"}[verdict]
    drawing = curve and Drawing(curve.outline(record.shape), curve)
    (outcome,) = session.decide([Decision(id_of(image), session.version(record), kind, drawing)])
    assert outcome.error is None


def tag(photo, payload=b"a comment", marker=0xFE):
    """Add a segment to a JPEG, as a photo manager does, and leave its picture alone."""
    data = photo.read_bytes()
    segment = bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload
    photo.write_bytes(data[:2] + segment + data[2:])


def exif(orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    return tags.tobytes()


def killed(call, step):
    """Call it in a copy of this process, which dies before its `step`-th use of a file."""
    child = os.fork()
    if child:
        os.waitpid(child, 0)
        return
    steps = iter(range(step))

    def count(event, arguments):
        if event in ("open", "os.rename", "os.remove") and next(steps, None) is None:
            os._exit(1)

    with contextlib.suppress(BaseException):
        sys.addaudithook(count)
        call()
    os._exit(0)
