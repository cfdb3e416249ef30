"""Features and scoring, from plain arrays. Nothing here imports scikit-learn."""

from filterd.model.file import ModelError, StaleModel
from filterd.model.scoring import Assessment, Model, load_model

__all__ = ["Assessment", "Model", "ModelError", "StaleModel", "load_model"]
