"""Random sequences of what people do, beside a model of what the run must then hold."""

import functools
import json
import os
import random
import shutil

import numpy as np
import pytest

import lesionfast
from lesionfast import segment_files
from lesionfast.samples import draw_lesion
from tests.batch import acts
from tests.batch.acts import SHAPE
from tests.helpers import encoded, manifest, masks_in

METHODS = ("auto", "threshold")


@functools.cache
def picture(seed):
    return encoded(draw_lesion(seed, SHAPE).image, "JPEG")


@functools.cache
def computed(seed, method):
    return lesionfast.segment(picture(seed), method).mask


class Study:
    """Photographs and their run. The acts in `BEFORE_A_RUN` pile up until the next one."""

    BEFORE_A_RUN = ("add", "move", "swap", "copy", "touch", "tag", "replace", "hide", "kill")
    AFTER_A_RUN = ("edit", "review", "scribble")

    def __init__(self, root, seed):
        self.random = random.Random(seed)
        self.home = root / "0"
        self.method = METHODS[0]
        self.numbers = iter(range(1, 1000))
        #: Each photograph's seed, by name.
        self.seeds = {}
        #: What people made: masks by their photograph's seed, and the bytes of other files.
        self.drawn = {}
        self.scribbles = []
        self.is_finished = False
        self.add()

    @property
    def photos(self):
        return self.home / "photos"

    @property
    def out(self):
        return self.home / "out"

    def some_name(self):
        return self.random.choice(sorted(self.seeds))

    def free_name(self, stem):
        name = self.random.choice(["", "a/", "a/b/"]) + stem + self.random.choice([".jpg", ".jpeg"])
        (self.photos / name).parent.mkdir(parents=True, exist_ok=True)
        return self.free_name(f"{stem}_") if name in self.seeds else name

    def add(self):
        self.replace(self.free_name(self.random.choice("xyz")))

    def replace(self, name=None):
        """Another picture under a name, which may be in use."""
        if name or self.is_finished:  # What is moved and then replaced is simply a lost photograph.
            name = name or self.some_name()
            self.seeds[name] = next(self.numbers)
            (self.photos / name).write_bytes(picture(self.seeds[name]))

    def move(self):
        old, new = self.some_name(), self.free_name(self.random.choice("xyz"))
        (self.photos / old).rename(self.photos / new)
        self.seeds[new] = self.seeds.pop(old)

    def swap(self):
        one, other = self.some_name(), self.some_name()
        first, second = ((self.photos / name).read_bytes() for name in (one, other))
        (self.photos / one).write_bytes(second)
        (self.photos / other).write_bytes(first)
        self.seeds[one], self.seeds[other] = self.seeds[other], self.seeds[one]

    def copy(self):
        old, self.home = self.home, self.home.with_name(str(next(self.numbers)))
        shutil.copytree(old, self.home, copy_function=shutil.copy)
        if self.random.random() < 0.5 or not self.is_finished:
            shutil.rmtree(old)

    def touch(self):
        os.utime(self.photos / self.some_name(), (next(self.numbers),) * 2)

    def tag(self):
        acts.tag(self.photos / self.some_name())

    def hide(self):
        if self.is_finished:
            shutil.rmtree(self.out / ".lesionfast")

    def kill(self):
        if hasattr(os, "fork"):
            options = self.random.choice([{}, {"overwrite": True}, {"overlays": True}])
            acts.killed(lambda: self.run(**options), self.random.randrange(20 * len(self.seeds)))

    def edit(self):
        name, mask = self.some_name(), self.some_curve().to_mask(SHAPE)
        acts.paint(self.out, name, mask)
        self.drawn[self.seeds[name]] = mask

    def review(self):
        name, curve = self.some_name(), self.some_curve()
        acts.review(self.out, name, curve=curve)
        self.drawn[self.seeds[name]] = curve.to_mask(SHAPE)

    def scribble(self):
        self.scribbles.append(f"note {next(self.numbers)}".encode())
        crop = self.random.choice(sorted(self.out.glob("crops/**/*.jpg")))
        if not crop.read_bytes().startswith(b"note"):
            crop.write_bytes(self.scribbles[-1])
        else:
            crop.with_name(f"note{len(self.scribbles)}.txt").write_bytes(self.scribbles[-1])

    def some_curve(self):
        return acts.circle(self.random.randint(20, 70), self.random.randint(20, 100))

    def run(self, **options):
        return segment_files(
            self.photos, self.out, self.method, crops=True, coco=True, workers=1, **options
        )

    def overwrite(self):
        self.method = self.random.choice(METHODS)
        if hasattr(os, "fork") and self.random.random() < 0.5:
            step = self.random.randrange(30 * len(self.seeds))
            acts.killed(lambda: self.run(overwrite=True), step)
        self.run(overwrite=True)

    def check(self):
        rows = manifest(self.out)
        assert sorted(rows) == sorted(self.seeds)
        for name, seed in self.seeds.items():
            expected = self.drawn.get(seed, computed(seed, self.method))
            assert np.array_equal(acts.mask_of(self.out, name), expected), name
            assert rows[name]["source"] == str(self.photos / name)
            assert rows[name]["origin"] == ("corrected" if seed in self.drawn else "computed")
        assert set(masks_in(self.out)) == {row["mask"] for row in rows.values()}
        coco = json.loads((self.out / "coco.json").read_text())
        areas = [int(row["area"]) for row in rows.values()]
        assert [each["area"] for each in coco["annotations"]] == areas
        files = [path.read_bytes() for path in self.out.rglob("*") if path.is_file()]
        assert set(self.scribbles) <= set(files)
        corrections = [json.loads(path.read_text()) for path in self.out.glob("corrections/**/*.*")]
        assert len({each["content"] for each in corrections}) == len(self.drawn)


def play(folder, seed, rounds):
    study = Study(folder, seed)
    for method in METHODS:  # Before any fork, so that no copy compiles.
        computed(0, method)
    for _ in range(rounds):
        for act in study.random.choices(study.BEFORE_A_RUN, k=study.random.randrange(4)):
            print(act)
            getattr(study, act)()
            study.is_finished = False
        study.overwrite() if study.random.random() < 0.25 else study.run()
        study.check()
        study.is_finished = True
        assert acts.counts(study.run()) == (0, 0, len(study.seeds))
        for act in study.random.choices(study.AFTER_A_RUN, k=study.random.randrange(3)):
            print(act)
            getattr(study, act)()


@pytest.mark.parametrize("seed", range(8))
def test_every_photograph_has_one_right_row_and_nothing_a_person_made_is_gone(tmp_path, seed):
    play(tmp_path, seed, rounds=10)
