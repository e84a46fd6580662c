"""Time the networks and the tracker on a GPU, beside the peer on the same card, and check them against the processor.

    python -m benchmarks.gpu [--random] [--device cuda] [--frames 48] [--workers N...]

It needs torch, transformers, numba, OpenCV and SciPy, with pydantic and platformdirs, and this checkout installed by
`pip install --no-deps -e .`. With `--random` nothing is downloaded: see `stand_ins`. `--workers` adds the pace of so
many processes that each matte a `bare_shot` at 1080p, and needs PyMaxflow too.
"""

import argparse
import multiprocessing
import tempfile
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from pathlib import Path
from threading import Barrier
from typing import Any

import numpy as np
import torch
import transformers

from benchmarks.bare_shot import BareShot
from benchmarks.stand_ins import random_models
from stereoroto.core.base.footage import Footage
from stereoroto.core.models import weights
from stereoroto.core.models.runtime import Runtime
from stereoroto.core.models.torch_engine import build_graphs, torch_networks

_BOXES = [[640, 60, 890, 500], [175, 105, 330, 440]]
"""Around the two people of `twins` on its first frame, for the peer."""
_BATCH = 8


def seconds(work: Callable[[], object], device: str) -> float:
    """Time some work by the clock, the second time that it is done."""
    for _ in range(2):
        started = time.perf_counter()
        work()
        if device != "cpu":
            torch.cuda.synchronize(device)
    return time.perf_counter() - started


def example(graph: Any, rng: np.random.Generator, shrink: int = 1) -> list[np.ndarray]:
    """Make up inputs of a graph's usual sizes. A picture, which has three channels last, may be made smaller."""
    sizes = [[abs(size) for size in shape] for shape in graph.shapes]
    if len(sizes[0]) == 4 and sizes[0][-1] == 3:
        return [rng.uniform(0, 255, (1, *(side // shrink // 32 * 32 for side in sizes[0][1:3]), 3)).astype(np.float32)]
    return [rng.uniform(0, 2, one).astype(np.float32) for one in sizes]


def difference(ours: Sequence[Any], exact: Sequence[Any]) -> float:
    """Measure the largest error of any output, as a share of its norm."""
    pairs = ([torch.as_tensor(one).cpu() for one in pair] for pair in zip(ours, exact, strict=True))
    return max(float((own - true).norm() / (true.norm() + 1e-9)) for own, true in pairs)


def network_rows(kind: str, folder: Path, device: str, precision: str) -> Iterator[str]:
    rng, graphs = np.random.default_rng(0), build_graphs(kind, folder)
    exact = torch_networks(graphs, "cpu", "float32")
    full, reduced = (torch_networks(build_graphs(kind, folder), device, one) for one in ("float32", precision))
    for name, graph in graphs.items():
        calls = [example(graph, rng) for _ in range(_BATCH)]
        times = (seconds(partial(reduced[name].batch, own), device) / len(own) for own in (calls[:1], calls))
        true = exact[name](*calls[0])
        errors = (difference(one[name].batch(calls)[0], true) for one in (full, reduced))
        cells = name, *(f"{1000 * one:.1f}" for one in times), *(f"{one:.1e}" for one in errors)
        yield f"| {' | '.join(cells)} |"


def peer_tracker(model: Any, pictures: Sequence[np.ndarray]) -> None:
    """Track with SAM 2.1's own video predictor, from boxes on the first frame."""
    processor = transformers.Sam2VideoProcessor(
        transformers.Sam2ImageProcessor(), transformers.Sam2VideoVideoProcessor()
    )
    video = processor.init_video_session(video=list(pictures), inference_device=model.device, dtype=model.dtype)
    processor.add_inputs_to_inference_session(video, frame_idx=0, obj_ids=[1, 2], input_boxes=[_BOXES])
    with torch.inference_mode():
        for output in model.propagate_in_video_iterator(video, start_frame_idx=0):
            processor.post_process_masks([output.pred_masks.float()], [pictures[0].shape[:2]])[0].cpu()


def work(make_shot: Callable[[], BareShot], start: Barrier) -> dict[str, float]:
    """Matte a shot twice, the second time together with the other workers, and give the seconds of its parts."""
    torch.set_num_threads(1)
    (shot := make_shot()).run()
    start.wait()
    shot.run()
    return shot.seconds


def pace(make_shot: Callable[[], BareShot], frames: int, workers: int) -> str:
    context = multiprocessing.get_context("spawn")
    with context.Manager() as manager, ProcessPoolExecutor(workers, context) as pool:
        parts = list(pool.map(partial(work, make_shot), [manager.Barrier(workers)] * workers))
    shares = ", ".join(f"{name} {np.mean([one[name] for one in parts]) / frames:.3f}" for name in parts[0])
    slowest = max(sum(one.values()) for one in parts)
    return f"{workers} workers: {workers * frames / slowest:.1f} pairs a second at 1080p; seconds a pair: {shares}"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", action="store_true")
    parser.add_argument("--device", choices=("cuda", "cpu"), default="cuda")
    parser.add_argument("--frames", type=int, default=48)
    parser.add_argument("--workers", type=int, nargs="*", default=())
    asked = parser.parse_args()
    card = (runtime := Runtime(device=asked.device)).card()
    device, precision = (card.device, card.fastest_precision) if card else ("cpu", "float32")
    with tempfile.TemporaryDirectory() as scratch:
        sources = random_models(Path(scratch)) if asked.random else {"detector": weights.DETR, "segmenter": weights.SAM}
        models = {kind: weights.resolve(str(one)) for kind, one in (sources | {"edges": weights.EDGES}).items()}
        print(f"| {device} | ms a call | in a batch | error in float32 | in {precision} |\n|---|---|---|---|---|")
        for kind, model in models.items():
            print(*network_rows(kind, model.folder(), device, precision), sep="\n", flush=True)
        shot = (make_shot := partial(BareShot, models, runtime, asked.frames, is_random=asked.random))()
        folder = models["segmenter"].folder()
        peer = transformers.Sam2VideoModel.from_pretrained(folder, dtype=getattr(torch, precision), use_kernels=False)
        trackers = {
            "the peer": partial(peer_tracker, peer.to(device), list(shot.eyes[0].values())),
            "ours, with detection": lambda: shot.track(Footage(shot.eyes[0])),
        }
        for name, track in trackers.items():
            print(f"{name}: {asked.frames / seconds(track, device):.1f} frames a second of one eye", flush=True)
        for workers in asked.workers:
            print(pace(make_shot, asked.frames, workers), flush=True)


if __name__ == "__main__":
    main()
