from .batch.stream import Item as Item
from .batch.stream import segment_many as segment_many
from .blocks.cmeans import fuzzy_cmeans as fuzzy_cmeans
from .blocks.hair import remove_hair as remove_hair
from .blocks.reconstruction import reconstruction as reconstruction
from .blocks.texture import equalize_texture as equalize_texture
from .blocks.variance import local_variance as local_variance
from .blocks.watershed import watershed as watershed
from .errors import FolderError as FolderError
from .errors import ImageError as ImageError
from .errors import LesionfastError as LesionfastError
from .errors import ParameterError as ParameterError
from .evaluation.folders import evaluate as evaluate
from .evaluation.scores import Scores as Scores
from .evaluation.scores import score as score
from .methods.base import Flag as Flag
from .methods.finishing import Finishing as Finishing
from .methods.preparation import Preparation as Preparation
from .methods.superpixel import Superpixel as Superpixel
from .methods.threshold import Threshold as Threshold
from .methods.training_free import PreparedOtsu as PreparedOtsu
from .segmentation import Result as Result
from .segmentation import segment as segment
from .verification.checks import verify as verify

__version__: str
