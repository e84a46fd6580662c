"""The relabelled stage: a copy of the mattes with the people's present ids, for programs that read the arrays."""

import numpy as np

from stereoroto.core.pipeline.context import StageContext
from stereoroto.core.pipeline.stage import Stage
from stereoroto.core.store.output import PendingBatch


def _compute(context: StageContext, batch: range, pending: PendingBatch) -> None:
    for index in batch:
        mattes = [context.result.matte(context.result.number(index), eye) for eye in context.film.eyes]
        for name in ("owner", "other", "share"):
            pending.put(name, index, np.stack([getattr(one, name) for one in mattes]), ("eye", "y", "x"))


STAGE = Stage(name="relabelled", version=1, compute=_compute, inputs=("matte", "people"), on_request=True)
