"""Time the networks and the tracker on a GPU, beside the peer on the same card, and check them against the processor.

    python -m benchmarks.gpu [--random] [--device cuda:0] [--frames 48]

It needs torch, transformers, numba, OpenCV and SciPy, with pydantic and platformdirs, and this checkout installed by
`pip install --no-deps -e .`. With `--random` nothing is downloaded: the models have their shapes and random weights.
Our tracker is then left out, since its work depends on what the networks answer.
"""

import argparse
import tempfile
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import cv2
import numpy as np
import torch
import transformers

from stereoroto.core.backends.neural.classes import Classes
from stereoroto.core.backends.neural.detector import detect, score_cut_out
from stereoroto.core.backends.neural.sam import Sam
from stereoroto.core.base.footage import Footage
from stereoroto.core.base.frames import spaced
from stereoroto.core.models import weights
from stereoroto.core.models.cards import usable_cards
from stereoroto.core.models.network import Network
from stereoroto.core.models.torch_engine import build_graphs, torch_networks
from stereoroto.core.tracking.settings import DetectSettings, TrackSettings
from stereoroto.core.tracking.sweeps import track_people

_CLIP = Path(__file__).parents[1] / "tests/clips/twins/left.mp4"
_BOXES = [[640, 60, 890, 500], [175, 105, 330, 440]]
"""Around its two people on the first frame, for the peer."""


def random_models(folder: Path) -> dict[str, Path]:
    backbone = transformers.ResNetConfig(out_features=["stage4"])
    transformers.DetrForObjectDetection(transformers.DetrConfig(backbone_config=backbone)).save_pretrained(folder / "d")
    transformers.DetrImageProcessor().save_pretrained(folder / "d")
    transformers.Sam2VideoModel(transformers.Sam2VideoConfig()).save_pretrained(folder / "s")
    return {"detector": folder / "d", "segmenter": folder / "s"}


def seconds(work: Callable[[], object], device: str) -> float:
    """Time some work by the clock, the second time that it is done."""
    for _ in range(2):
        started = time.perf_counter()
        work()
        if device != "cpu":
            torch.cuda.synchronize(device)
    return time.perf_counter() - started


def example(graph: Any, rng: np.random.Generator) -> list[np.ndarray]:
    """Make up inputs of a graph's usual sizes. Those with three channels and no batch are places, the others pixels."""
    sizes = [[1 if size == -1 else abs(size) for size in shape] for shape in graph.shapes]
    return [rng.uniform(0, 255 if len(one) == 4 and one[-1] == 3 else 2, one).astype(np.float32) for one in sizes]


def difference(ours: Sequence[Any], exact: Sequence[Any]) -> float:
    """Measure the largest error of any output, as a share of its norm."""
    pairs = ([torch.as_tensor(one).cpu() for one in pair] for pair in zip(ours, exact, strict=True))
    return max(float((own - true).norm() / (true.norm() + 1e-9)) for own, true in pairs)


def network_rows(graphs: Mapping[str, Any], device: str, precision: str, batch: int) -> Iterator[str]:
    rng = np.random.default_rng(0)
    for name, graph in graphs.items():
        calls = [example(graph, rng) for _ in range(batch)]
        exact = torch_networks({name: graph}, "cpu", "float32")[name](*calls[0])
        network = torch_networks({name: graph}, device, precision)[name]
        alone, together = (seconds(partial(network.batch, own), device) / len(own) for own in (calls[:1], calls))
        error = difference(network.batch(calls)[0], exact)
        yield f"| {name} | {1000 * alone:.1f} | {1000 * together:.1f} | {error:.4f} |"


def our_tracker(networks: Mapping[str, Network], classes: Classes, pictures: Sequence[np.ndarray]) -> None:
    footage, settings = Footage(dict(enumerate(pictures))), DetectSettings()
    shown = {frame: pictures[frame] for frame in spaced(footage.frames, settings.every)}
    recognise = partial(score_cut_out, networks["detect"], classes=classes)
    track_people(
        Sam(networks), footage, detect(networks["detect"], shown, settings, classes), recognise, TrackSettings()
    )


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


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--random", action="store_true")
    parser.add_argument("--device", default="cuda:0")
    parser.add_argument("--frames", type=int, default=48)
    parser.add_argument("--batch", type=int, default=8)
    asked, movie = parser.parse_args(), cv2.VideoCapture(str(_CLIP))
    precisions = {"cpu": "float32"} | {card.device: card.fastest_precision for card in usable_cards()}
    if (device := asked.device) not in precisions:
        parser.error(f"torch can use only {', '.join(precisions)} here.")
    pictures = [cv2.cvtColor(movie.read()[1], cv2.COLOR_BGR2RGB) for _ in range(asked.frames)]
    with tempfile.TemporaryDirectory() as scratch:
        sources = {"edges": weights.EDGES} | (
            {} if asked.random else {"detector": weights.DETR, "segmenter": weights.SAM}
        )
        folders = {kind: weights.resolve(source).folder() for kind, source in sources.items()}
        folders |= random_models(Path(scratch)) if asked.random else {}
        graphs = {name: one for kind, folder in folders.items() for name, one in build_graphs(kind, folder).items()}
        print(
            f"| {device} {precisions[device]} | ms a call | ms in a batch | error against float32 |\n|---|---|---|---|"
        )
        for row in network_rows(graphs, device, precisions[device], asked.batch):
            print(row, flush=True)
        peer = transformers.Sam2VideoModel.from_pretrained(
            folders["segmenter"], dtype=getattr(torch, precisions[device])
        )
        trackers = {"the peer": partial(peer_tracker, peer.to(device))}
        if not asked.random:
            networks = torch_networks(graphs, device, precisions[device])
            trackers["ours"] = partial(our_tracker, networks, Classes.of(folders["detector"]))
        for name, track in trackers.items():
            print(f"{name}: {len(pictures) / seconds(partial(track, pictures), device):.2f} frames a second of one eye")


if __name__ == "__main__":
    main()
