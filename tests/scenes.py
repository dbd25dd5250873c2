"""Test scenes of real skin and lesions. They share no code with the training's own scenes."""

import itertools

import numpy as np
from PIL import Image, ImageDraw, ImageFilter

SIZE = (2000, 1500)


def pairs(folder):
    """Each image of a folder of the data, with its mask."""
    for path in sorted((folder / "images").glob("*.jpg")):
        mask = Image.open(folder / "masks" / f"{path.stem}_segmentation.png").convert("L")
        yield Image.open(path).convert("RGB"), mask.point(lambda level: 255 * (level > 127))


def bare_skin(image, mask):
    """The largest corner of a photograph that stays clear of its lesion and has no dark frame."""
    for share, across, down in itertools.product((0.4, 0.33, 0.27), (0.04, 0.96), (0.04, 0.96)):
        size = share * np.array(image.size)
        corner = (image.size - size) * (across, down)
        box = np.concatenate([corner, corner + size])
        near = mask.crop(tuple(box + size.min() * np.array([-0.1, -0.1, 0.1, 0.1])))
        patch = image.crop(tuple(box))
        light = np.asarray(patch.resize((8, 6), Image.Resampling.BOX), float)
        if not near.getbbox() and (light.min(axis=(0, 1)) > 0.75 * light.max(axis=(0, 1))).all():
            return patch
    return None


def cut_out(image, mask):
    """A whole lesion that is clearly darker than its skin, with its mask as alpha, or None."""
    box = mask.getbbox()
    if 0 in box or box[2] == image.width or box[3] == image.height:
        return None
    grey = np.asarray(image.convert("L").resize((128, 96)))
    inside = np.asarray(mask.resize((128, 96))) > 127
    if np.median(grey[inside]) > 0.75 * np.median(grey[~inside]):
        return None
    lesion = image.crop(tuple(box))
    lesion.putalpha(mask.crop(box))
    lesion.thumbnail((300, 300))
    return lesion


def plain_mole(random):
    mole = Image.new("RGBA", (300, int(random.uniform(220, 300))), (95, 60, 45, 0))
    ImageDraw.Draw(mole).ellipse((0, 0, *mole.size), (95, 60, 45, 255))
    return mole


def scene(skin, lesions, shares, random):
    """Lesions at some shares of the width, anywhere on skin but apart, and the mask of each."""
    image = skin.resize(SIZE, Image.Resampling.BILINEAR)
    masks = []
    centres = []
    for lesion, share in zip(lesions, shares, strict=True):
        centre = random.uniform(0.08, 0.92, 2) * SIZE
        while any(np.hypot(*(centre - other)) < 0.15 * SIZE[0] for other in centres):
            centre = random.uniform(0.08, 0.92, 2) * SIZE
        centres.append(centre)
        size = (np.multiply(lesion.size, share * SIZE[0] / max(lesion.size))).round().astype(int)
        corner = (centre - size / 2).astype(int).tolist()
        small = lesion.resize(size.tolist(), Image.Resampling.BILINEAR)
        alpha = small.getchannel("A")
        image.paste(small, corner, alpha.filter(ImageFilter.GaussianBlur(0.015 * int(size.max()))))
        mask = Image.new("L", SIZE)
        mask.paste(alpha, corner)
        masks.append(np.asarray(mask) > 127)
    return np.asarray(image), masks


def pictures_without_skin():
    """Whole pictures and their quarters. The weights were trained on none of these."""
    import matplotlib.cbook
    from skimage import data
    from sklearn.datasets import load_sample_images

    names = ("chelsea", "moon", "checkerboard", "page", "colorwheel", "logo")
    pictures = [Image.fromarray(getattr(data, name)()) for name in names]
    pictures += map(Image.fromarray, [*load_sample_images().images, data.stereo_motorcycle()[0]])
    pictures.append(Image.fromarray(data.horse()))
    for name in ("Minduka_Present_Blue_Pack.png", "logo2.png"):
        pictures.append(Image.open(matplotlib.cbook.get_sample_data(name, asfileobj=False)))
    for picture in pictures:
        pixels = np.asarray(picture.convert("RGB"))
        yield pixels
        for half in np.array_split(pixels, 2):
            yield from np.array_split(half, 2, axis=1)
