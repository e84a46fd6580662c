"""What can be known of the GPU path without a GPU: seats, precisions, and batches through torch on the processor."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from benchmarks.gpu import difference, example
from stereoroto.core.backends.neural.sam import Sam
from stereoroto.core.base.errors import InputError
from stereoroto.core.base.geometry import Box
from stereoroto.core.models import cards, weights
from stereoroto.core.models.cards import Card, take_seat
from stereoroto.core.models.runtime import Runtime
from stereoroto.core.models.torch_engine import build_graphs, torch_networks
from stereoroto.core.tracking.segmenter import BOTTOM_RIGHT, TOP_LEFT, Prompt, Query
from tests.helpers.scenes import twins

GB = 10**9


def test_seats_fill_every_card_evenly_up_to_its_memory_and_are_freed(tmp_path):
    both = [Card("cuda:0", "a", 12 * GB, (8, 6)), Card("cuda:1", "b", 6 * GB, (7, 5))]
    seats = [take_seat(both, tmp_path) for _ in range(5)]
    assert [seat and seat[0].device for seat in seats] == ["cuda:0", "cuda:1", "cuda:0", "cuda:0", None]
    assert take_seat(both, tmp_path, beyond=True)[0].device == "cuda:1"
    seats[0][1].release()
    assert take_seat(both, tmp_path)[0].device == "cuda:0"


@pytest.fixture
def machine(monkeypatch, tmp_path):
    """Gives this process cards of some capabilities, under a torch that was built for 7.0 and later."""

    def forget():
        cards.usable_cards.cache_clear(), cards._own_seat.cache_clear()

    def fit(*capabilities):
        facts = [SimpleNamespace(uuid=a, total_memory=8 * GB, major=a, minor=b) for a, b in capabilities]
        answers = {
            "is_available": True,
            "device_count": len(facts),
            "get_arch_list": ["sm_70", "sm_90a", "compute_120"],
        }
        for name, answer in answers.items():
            monkeypatch.setattr(torch.cuda, name, lambda answer=answer: answer)
        monkeypatch.setattr(torch.cuda, "get_device_properties", facts.__getitem__)
        forget()

    monkeypatch.setattr("ctypes.util.find_library", lambda name: name)
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    yield fit
    forget()


def test_the_precision_suits_the_card_and_one_that_is_too_old_means_the_processor(machine):
    machine((6, 1), (7, 5), (9, 0))
    assert [(one.device, one.fastest_precision) for one in cards.usable_cards()] == [
        ("cuda:1", "float16"),
        ("cuda:2", "bfloat16"),
    ]
    assert Runtime().card().device == Runtime(device="cuda").card().device == "cuda:1"
    assert Runtime(device="cpu").card() is None
    machine((6, 1))
    assert Runtime().card() is None
    with pytest.raises(InputError, match="finds no GPU"):
        Runtime(device="cuda").card()


def test_calls_of_one_size_go_together_and_a_lack_of_memory_shrinks_the_batch():
    sizes = []

    class Doubled(torch.nn.Module):
        def forward(self, given):
            sizes.append(len(given))
            if len(given) > 3:
                raise torch.OutOfMemoryError
            return (2 * given,)

    calls = [(np.full((1, 2 + k % 2), k),) for k in range(12)]
    answers = torch_networks({"doubled": Doubled()}, "cpu", "float32")["doubled"].batch(calls)
    assert [one.tolist() for (one,) in answers] == [(2 * one).tolist() for (one,) in calls]
    assert sizes == [6, 3, 3, 3, 3]


@pytest.mark.parametrize(
    ("kind", "source"), [("detector", weights.DETR), ("segmenter", weights.SAM), ("edges", "edges")]
)
def test_every_network_answers_in_a_batch_as_it_does_alone_and_nearly_so_in_bfloat16(kind, source):
    graphs, rng = build_graphs(kind, weights.resolve(source).folder()), np.random.default_rng(0)
    calls = {name: [example(graph, rng, shrink=4) for _ in range(2)] for name, graph in graphs.items()}
    alone = {}
    for name, network in torch_networks(graphs, "cpu", "float32").items():
        alone[name] = network(*calls[name][1])
        assert difference(network.batch(calls[name])[1], alone[name]) < 1e-3, name
    for name, network in torch_networks(graphs, "cpu", "bfloat16").items():
        assert 0 < difference(network.batch(calls[name])[1], alone[name]) < 0.25, name


@pytest.mark.parametrize(("kind", "source"), [("segmenter", weights.SAM), ("edges", "edges")])
def test_our_graphs_leave_no_tensor_on_the_processor(kind, source):
    """Like CUDA, torch's meta device refuses to mix with the processor. It also refuses to have a value read."""
    for graph in build_graphs(kind, weights.resolve(source).folder()).values():
        inputs = (torch.as_tensor(one, device="meta") for one in example(graph, np.random.default_rng(0)))
        assert all(output.is_meta for output in graph.to("meta")(*inputs))


def test_people_of_different_sizes_are_drawn_in_one_batch_as_they_are_alone():
    graphs = build_graphs("segmenter", weights.resolve(weights.SAM).folder())
    sam, picture, batches = Sam(torch_networks(graphs, "cpu", "float32")), twins((480, 270), 1)[0][0], []
    for name in ("prompt", "recall"):
        graphs[name].register_forward_pre_hook(lambda _, inputs: batches.append(len(inputs[0])))
    view, boxes = sam.view(picture, Box.of(picture), pixels=60_000), [Box(320, 30, 445, 250), Box(88, 52, 165, 220)]
    views, places = [sam.narrowed(view, box.grown(15)) for box in boxes], [box.centre for box in boxes]
    prompts = [Prompt(own, [box[:2], box[2:]], [TOP_LEFT, BOTTOM_RIGHT]) for own, box in zip(views, boxes, strict=True)]
    memories = sam.memorise([whole for whole, *_ in sam.answer(prompts)], places)
    queries = [Query(own, place, [memory]) for own, place, memory in zip(views, places, memories, strict=True)]
    batches.clear()
    for ask, questions in ((sam.answer, prompts), (sam.recall, queries)):
        for together, question in zip(ask(questions), questions, strict=True):
            for one, alone in zip(together, ask([question])[0], strict=True):
                assert one.coarse == pytest.approx(alone.coarse, abs=0.01)
                assert one.quality == pytest.approx(alone.quality, abs=1e-3)
    assert batches == [2, 1, 1] * 2
