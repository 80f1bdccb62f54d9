class ModelError(Exception):
    """A model cannot be loaded or run. The message names the cause and the remedy."""


class TrainingError(ModelError):
    """A model cannot be trained or scored with that data, or in that folder."""
