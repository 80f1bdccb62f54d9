"""Chooses the sample sources for the data that a user names."""

from collections.abc import Sequence

from kinpose.training.data.coco import Photo
from kinpose.training.data.corpus import Corpus
from kinpose.training.data.labels import DataSet
from kinpose.training.samples.frame_source import FrameSource
from kinpose.training.samples.photo_source import PhotoSource
from kinpose.training.samples.sample import Canvas, SampleSource
from kinpose.training.samples.simulator_source import create_simulator_sources

type TrainingData = Corpus | list[Photo] | DataSet


def create_sources(data: Sequence[TrainingData], canvas: Canvas, seed: int) -> list[SampleSource]:
    """Return one source for all photographs, first, and then those of each other data set."""
    photos: list[Photo] = []
    sources: list[SampleSource] = []
    for data_set in data:
        if isinstance(data_set, Corpus):
            photos += [photo for photo_set in data_set.photo_sets for photo in photo_set]
            sources += create_simulator_sources(data_set, canvas, seed)
        elif isinstance(data_set, DataSet):
            sources.append(FrameSource(data_set, canvas))
        else:
            photos += data_set
    return [PhotoSource(photos, canvas), *sources] if photos else sources
