"""The time and memory that probing and finding shots take, for a film and for one ten times as long.

python -m benchmarks.probe_scaling [--frames 1200]
"""

import argparse
import multiprocessing
import resource
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import av
import cv2
import numpy as np
from skimage import data

from stereoroto.core.media.editorial.shots import find_shots, measure_changes
from stereoroto.core.media.settings import MediaSettings
from stereoroto.core.pipeline.probing import probe
from tests.helpers.forms import write_movie

SHOT_LENGTH = 60
BATCH = 1000
"""Frames that are measured at once, as a task would."""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--frames", type=int, default=1200, help="of the shorter film")
    frames = parser.parse_args().frames
    costs = []
    print("| frames | shots | CPU seconds | peak MB |\n|---|---|---|---|")
    with tempfile.TemporaryDirectory() as folder:
        # A process for each step, so that none inherits another's peak.
        spawn = multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
            short = pool.submit(_write, Path(folder, "short.mp4"), frames).result()
            for times in (1, 10):
                path = _repeated(short, Path(folder, f"{times}.mp4"), times)
                shots, seconds, megabytes = pool.submit(_measure, path).result()
                costs.append((seconds, megabytes))
                print(f"| {frames * times:,} | {shots} | {seconds:.1f} | {megabytes:.0f} |", flush=True)
    print("| ratio | | {:.2f} | {:.2f} |".format(*np.divide(costs[1], costs[0])))


def _write(path: Path, frames: int) -> str:
    return write_movie(path, _pans(frames), options={"crf": "20", "preset": "veryfast"})


def _pans(frames: int) -> Iterator[np.ndarray]:
    scenes = [cv2.resize(load(), (640 + 2 * SHOT_LENGTH, 360)) for load in (data.astronaut, data.coffee, data.chelsea)]
    for frame in range(frames):
        shot, x = divmod(frame, SHOT_LENGTH)
        yield scenes[shot % len(scenes)][:, 2 * x : 2 * x + 640]


def _repeated(source: str, path: Path, times: int) -> str:
    with av.open(str(path), "w") as output:
        stream = None
        for turn in range(times):
            with av.open(source) as container:
                video = container.streams.video[0]
                stream = stream or output.add_stream_from_template(video)
                shift = turn * video.duration
                for packet in container.demux(video):
                    if packet.size:
                        packet.pts, packet.dts, packet.stream = packet.pts + shift, packet.dts + shift, stream
                        output.mux(packet)
    return str(path)


def _measure(path: str) -> tuple[int, float, float]:
    cv2.setNumThreads(1)
    start = time.process_time()
    film = probe([(path, None)], MediaSettings())
    frames = range(film.frame_count)
    changes = np.concatenate([measure_changes(film, frames[first : first + BATCH]) for first in frames[::BATCH]])
    shots = find_shots(film, changes)
    return len(shots), time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024


if __name__ == "__main__":
    main()
