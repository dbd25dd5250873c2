"""`auto` on the CPU: cut off margins, predict, choose a piece, and zoom in on a small one."""

from typing import NamedTuple

import numpy as np

from lesionfast.core.flags import Flag
from lesionfast.core.outline import Outline
from lesionfast.core.photo import Photo
from lesionfast.core.types import Box, Field, Mask
from lesionfast.methods.auto import spots, zoom
from lesionfast.methods.auto.detection import CoarseDetection
from lesionfast.methods.auto.pieces import choose_piece, each_piece
from lesionfast.methods.base import Detection, Hints
from lesionfast.network.confidence import Judgement
from lesionfast.network.prediction import Prediction, Region, Thumbnail
from lesionfast.network.prompts import click_prompt, prompt_plane
from lesionfast.network.weights import Weights
from lesionfast.ops.margins import within_margins

#: Beside the main lesion, one that has less confidence than this is left out.
LEAST_CONFIDENCE = 0.4
#: The most pieces that get a look, largest first. Each may cost a pass of the network.
MOST_LESIONS = 100


class View(NamedTuple):
    """One pass of the network over a window of the photograph."""

    window: Box
    prediction: Prediction

    @property
    def shape(self) -> tuple[int, int]:
        height, width = self.prediction.probability.shape
        return height, width

    def cells_under(self, box: Box) -> Mask:
        cells = zoom.to_cells(np.array(box), np.array(self.window), np.array(self.shape))
        return np.asarray(zoom.cells_under(cells, self.shape))

    def box_of(self, cells: Box) -> Box:
        """A box of the maps, in the photograph's pixels."""
        return _as_box(zoom.to_image(np.array(cells), np.array(self.window), np.array(self.shape)))


class Lesion(NamedTuple):
    """A piece of a view, which is empty if nothing was found."""

    view: View
    region: Region
    judgement: Judgement


class Search:
    """The passes of the network over one photograph. The parameters are those of `Auto`."""

    def __init__(
        self, photo: Photo, weights: Weights, flips: int, threshold: float, zooms: bool
    ) -> None:
        self.photo = photo
        self.weights = weights
        self.flips = flips
        self.threshold = threshold
        self.zooms = zooms
        self.thumbnail = Thumbnail.of(photo)
        self.picture = within_margins(photo, self.thumbnail.planes)

    def main_lesion(self) -> Detection:
        """The largest lesion, unless it is in doubt and a dark spot is likelier."""
        return self._drawn(self._lesion_in(self._look(self.picture)))

    def marked_lesion(self, hints: Hints) -> Detection:
        """The lesion at a click, in a box or under a mark."""
        mark = self._mark(hints)
        if hints.box is not None:
            window = self._window_round(hints.box, 0, zoom.BOX_SPAN) if self.zooms else self.picture
            view = self._look(window, np.array(hints.box, np.float32))
            view = View(window, view.prediction.without(~view.cells_under(hints.box)))
            region = self._piece(view, mark.touched(view.shape, window))
            return self._drawn(self._judged(view, region), hints.box)

        prompt = None if hints.point is None else click_prompt(np.array(hints.point, np.float32))
        whole = self._look(self.picture, prompt)
        marked = mark.touched(whole.shape, whole.window)
        window = self._window_round(mark.bbox or self.picture, zoom.LEAST_SHARE_ROUND_MARK)
        if window != self.picture and not (self._piece(whole, marked) & marked).any():
            # The network may favour another lesion, which a close-up hides.
            close = self._look(window, prompt)
            marked_close = mark.touched(close.shape, window)
            if (self._piece(close, marked_close) & marked_close).any():
                return self._drawn(self._lesion_in(close, marked_close, prompt))
        return self._drawn(self._lesion_in(whole, marked, prompt))

    def all_lesions(self) -> list[Detection]:
        """The main lesion, and each other piece that earns some confidence."""
        whole = self._look(self.picture)
        pieces = each_piece(self._candidates(whole), MOST_LESIONS)
        detections: list[Detection] = []
        for piece in (None, *pieces):
            lesion = self._lesion_in(whole, piece, is_one_of_many=True)
            if piece is not None and lesion.judgement.confidence < LEAST_CONFIDENCE:
                continue
            detection = self._drawn(lesion)
            # Two pieces may turn out to be one lesion in their close-ups.
            is_new = not any(detection.outline.overlap(other.outline) for other in detections)
            if detection.outline.area and is_new:
                detections.append(detection)
        return detections

    def _look(self, window: Box, prompt: Field | None = None) -> View:
        is_whole = window == (0, 0, *self.photo.shape)
        thumbnail = self.thumbnail if is_whole else Thumbnail.of(self.photo.cropped(window))
        plane = None
        if prompt is not None:
            shape = thumbnail.planes.shape[1], thumbnail.planes.shape[2]
            plane = prompt_plane(zoom.to_cells(prompt, np.array(window), np.array(shape)), shape)
        network = self.weights.network
        return View(window, Prediction.from_thumbnail(thumbnail, network, self.flips, plane))

    def _lesion_in(
        self,
        view: View,
        marked: Mask | None = None,
        prompt: Field | None = None,
        is_one_of_many: bool = False,
    ) -> Lesion:
        """A view's largest or marked lesion: from a close-up, if it is small and found again."""
        region = None if marked is None else self._piece(view, marked)
        lesion = self._judged(view, region, is_one_of_many)
        if not self.zooms:
            return lesion
        cells = self._cells_to_zoom_on(view, lesion.region, marked)
        if zoom.is_large(cells, view.shape):
            return lesion
        box = view.box_of(cells)
        is_wanted, window = zoom.plan_zoom(np.array(box), np.array(view.window))
        if not is_wanted:
            return lesion
        close = self._look(_as_box(window), prompt)
        region = self._piece(close, close.cells_under(box))
        if not region.any():
            return lesion
        closer = self._judged(close, region, is_one_of_many)
        return closer._replace(judgement=closer.judgement.within(lesion.judgement))

    def _cells_to_zoom_on(self, view: View, region: Region, marked: Mask | None) -> Box:
        """The box of a dark spot that rivals the region, of the region, or of a faint piece."""
        if marked is None and region.certainty < spots.SURE:
            maps = view.prediction.maps
            rivals = spots.rival_spots(maps.inputs[1], maps.probability, region.mask)
            if darkest := Outline.from_mask(rivals).bbox:
                return _as_box(np.add(darkest, spots.FRINGE))
        if region.area:
            return region.box
        return Outline.from_mask(choose_piece(self._candidates(view), marked)).bbox or region.box

    def _piece(self, view: View, marked: Mask | None) -> Mask:
        return choose_piece(view.prediction.probability > self.threshold, marked)

    def _candidates(self, view: View) -> Mask:
        probability = view.prediction.probability
        return np.asarray(probability > zoom.candidate_threshold(probability.max(), self.threshold))

    def _judged(self, view: View, mask: Mask | None, is_one_of_many: bool = False) -> Lesion:
        """The lesion of a mask or, for None, of the largest piece."""
        calibration = self.weights.own_calibration
        region = view.prediction.region(mask, self.threshold)
        judgement = view.prediction.judge(region, calibration)
        if is_one_of_many:  # The other lesions are then no reason to doubt this one.
            alone = view.prediction.without_others(region.mask, self.threshold)
            own = alone.judge(alone.region(region.mask, self.threshold), calibration)
            judgement = own.within(judgement)
        return Lesion(view, region, judgement)

    def _drawn(self, lesion: Lesion, bounds: Box | None = None) -> Detection:
        """The lesion at full size, cut to some bounds."""
        (window, prediction), region, judgement = lesion
        thumbnail = self.thumbnail.planes
        if prediction.is_blank:
            return Detection(Outline.empty(self.photo.shape), (Flag.BLANK,), thumbnail=thumbnail)
        coarse = CoarseDetection(region.field, window, judgement.quality(), picture=self.picture)
        stages = {"probability": prediction.probability, "window": window}
        return coarse.at_full_size(self.photo.shape, bounds, stages.copy, thumbnail)

    def _mark(self, hints: Hints) -> Outline:
        """The pixels that say which piece is meant."""
        if hints.init is not None:
            # Imported here, since splines would lengthen every start.
            from lesionfast.methods.shared.marks import marked_region

            return marked_region(hints.init, self.photo.shape)
        if hints.point is not None:
            row, column = hints.point
            return Outline.from_box((row, column, row + 1, column + 1), self.photo.shape)
        return Outline.from_box(hints.box or self.picture, self.photo.shape)

    def _window_round(self, box: Box, least_share: float, span: float = zoom.CLOSE_UP_SPAN) -> Box:
        return _as_box(zoom.close_up(np.array(box), np.array(self.picture), least_share, span=span))


def _as_box(numbers: np.ndarray) -> Box:
    top, left, bottom, right = numbers.tolist()
    return top, left, bottom, right
