"""Choosing the methods that a run's settings call for."""

from stereoroto.core.backends.classic.backend import CLASSIC
from stereoroto.core.backends.exemplar.backend import EXEMPLAR
from stereoroto.core.backends.exemplar.settings import ExemplarSettings
from stereoroto.core.backends.neural.backend import neural_methods
from stereoroto.core.backends.protocols import Methods, Setup
from stereoroto.core.base.detection import PERSON
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.frozen import Tables
from stereoroto.core.models.cardboard import load_exemplar
from stereoroto.core.models.weights import Models, resolve
from stereoroto.core.tracking.settings import DetectSettings

BACKENDS = (
    CLASSIC,
    EXEMPLAR,
)
"""Each may take over from the networks, and from those before it."""


def choose_methods(setup: Setup) -> Methods:
    methods = neural_methods(setup)
    for backend in BACKENDS:
        methods = backend.take_over(setup, methods)
    return methods


def pin_models(settings: Tables) -> Setup:
    """Fetch the models that the settings name, and pin each to its content. Raises InputError."""
    models, file = settings.table(Models), settings.table(ExemplarSettings).file
    exemplar = None if file is None else load_exemplar(file)
    detector = None if exemplar else resolve(models.detector)
    if settings.table(DetectSettings).find != (PERSON,) and (detector is None or detector.is_classic):
        raise InputError("The classic models and an exemplar find only people, so they cannot go with --find.")
    return Setup(
        settings=settings,
        detector=detector,
        segmenter=resolve(models.segmenter),
        pose=resolve(models.pose),
        matte=resolve(models.matte),
        exemplar=exemplar,
    )
