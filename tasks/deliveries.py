"""The Prefect task that writes exports."""

from prefect import task
from prefect.cache_policies import NO_CACHE

from stereoroto.core.deliver.pieces import Piece


# The folder's receipts are the cache.
@task(name="export", cache_policy=NO_CACHE, persist_result=False, retries=1, retry_delay_seconds=2)
def write_piece(piece: Piece) -> None:
    piece.write()
