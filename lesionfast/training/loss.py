"""What training minimises."""

from torch import Tensor
from torch.nn import functional

from lesionfast.tensors.model import Outputs
from lesionfast.training.examples import Batch

#: The outlines come first, so the network's judgements of them count for less.
_SKIN_WEIGHT = 0.25
_EXPECTED_JACCARD_WEIGHT = 0.25


def training_loss(outputs: Outputs, batch: Batch) -> Tensor:
    """Cross-entropy and soft Jaccard of the masks, and cross-entropy of the two judgements."""
    cross_entropy = functional.binary_cross_entropy_with_logits
    probability = outputs.lesion.sigmoid()
    # An empty mask's soft Jaccard would teach the network to find nothing whenever it is in doubt.
    has_lesion = batch.masks.amax((1, 2)) > 0
    misses = (1 - jaccard(probability, batch.masks)) * has_lesion
    outline_loss = cross_entropy(outputs.lesion, batch.masks) + misses.mean()

    found = (probability > 0.5).float()
    cells = functional.avg_pool2d(probability.detach().square(), 2)
    totals = cells.sum((1, 2))
    expected = (outputs.jaccard * cells).sum((1, 2)) / (totals + 1e-6)
    reached = jaccard(found, batch.masks.round()) * has_lesion * batch.trust
    judged = (4 * totals).clamp(max=1)
    return (
        outline_loss
        + _EXPECTED_JACCARD_WEIGHT * cross_entropy(expected, reached, judged)
        + _SKIN_WEIGHT * cross_entropy(outputs.skin, batch.is_skin)
    )


def jaccard(found: Tensor, masks: Tensor) -> Tensor:
    """Per image, for soft masks too. A fraction of a pixel makes two empty masks agree."""
    both = (found * masks).sum((1, 2))
    return (both + 0.1) / ((found + masks).sum((1, 2)) - both + 0.1)
