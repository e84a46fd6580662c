import errno
import os

import numpy as np
import pytest
import xarray

from stereoroto.core.store.keys import Keys
from stereoroto.core.store.output import Output

BATCHES = [range(10, 12), range(12, 14)]


def write(output, batch):
    with output.writing(batch) as pending:
        for frame in batch:
            pending.put("labels", frame, np.full((2, 3), frame, np.uint16))


@pytest.mark.parametrize("url", ["{}", "memory://{}"])
def test_batches_are_done_one_by_one_and_make_one_array(tmp_path, url):
    output = Output(Keys(url.format(tmp_path)), "cut/abc", BATCHES)
    write(output, BATCHES[1])
    assert output.missing() == BATCHES[:1]
    write(output, BATCHES[0])
    assert output.missing() == []
    found = xarray.open_zarr(output.keys.zarr_reader, group="cut/abc", consolidated=False)["labels"]
    assert found.dims == ("frame", "y", "x") and found[:, 0, 0].values.tolist() == [10, 11, 12, 13]


@pytest.mark.parametrize("room", range(3))
def test_a_disk_that_fills_at_any_write_spoils_nothing(tmp_path, monkeypatch, room):
    output, writes = Output(Keys(str(tmp_path)), "cut/abc", BATCHES), iter(range(room))
    write(output, BATCHES[0])

    def fsync(_):
        if next(writes, None) is None:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(OSError, match="No space"):
        write(output, BATCHES[1])
    assert output.missing() == BATCHES[1:] and output.volume("labels")[:2, 0, 0].tolist() == [10, 11]
    assert list(tmp_path.rglob("*.partial")) == []
