"""Link prediction: embeddings and rules propose candidates, and boosted trees order them."""

from kgplatform.links.predictor import Predictor, load
from kgplatform.links.training import MODELS, train

__all__ = ["MODELS", "Predictor", "load", "train"]
