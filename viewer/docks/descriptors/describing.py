"""What the dock asks of its worker thread, and what it gets back."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING

from PIL.Image import Image

from lesionlens.engine.descriptors.codes import Embeddings
from lesionlens.engine.descriptors.description import ClassScore, describe
from lesionlens.engine.descriptors.pictures import lesion_picture, pool_for
from lesionlens.engine.descriptors.pool import find_pool
from lesionlens.engine.descriptors.weights import MissingWeightsError, clip_folder
from lesionlens.engine.imaging import Exam, Point
from lesionlens.engine.progress import Progress

if TYPE_CHECKING:
    from lesionlens.engine.descriptors.encoder import Encoder


@dataclass(frozen=True)
class Options:
    clip: str
    pool: str
    """Empty for the bundled pool that suits the exam."""
    k: int
    m: int


@dataclass(frozen=True)
class DescribeRequest:
    exam: Exam
    point_mm: Point
    options: Options


@dataclass(frozen=True)
class Described:
    picture: Image
    candidates: tuple[ClassScore, ...] = ()
    """None without weights."""
    origin: str = ""


class Describer:
    """Keeps the encoder and the last embedding, so that a new k or m is answered at once."""

    def __init__(self) -> None:
        self._encoder: Encoder | None = None
        self._embedded: tuple[Image, Embeddings] | None = None

    def answer(self, request: DescribeRequest, progress: Progress) -> Described:
        options = request.options
        picture = lesion_picture(request.exam, request.point_mm)
        pool = find_pool(options.pool or pool_for(request.exam))
        try:
            folder = clip_folder(options.clip)
        except MissingWeightsError:
            return Described(picture)
        if self._encoder is None or self._encoder.folder != folder:
            progress("Loading the encoder", 0, 0)
            from lesionlens.engine.descriptors.encoder import Encoder

            self._encoder, self._embedded = Encoder(folder), None
        bank = self._encoder.bank(pool, progress)
        if self._embedded is None or self._embedded[0] != picture:
            self._embedded = picture, self._encoder.embed_pictures([picture], Image.copy)[0]
        candidates = describe(self._embedded[1], bank, pool, k=options.k, m=options.m)
        return Described(picture, tuple(candidates), pool.origin)
