"""What can be known of the GPU path without a GPU: seats, precisions, and batches through torch on the processor."""

from types import SimpleNamespace

import numpy as np
import pytest
import torch

from benchmarks.gpu import difference, example
from stereoroto.core.base.errors import InputError
from stereoroto.core.models import cards, weights
from stereoroto.core.models.cards import Card, take_seat
from stereoroto.core.models.runtime import Runtime
from stereoroto.core.models.torch_engine import build_graphs, torch_networks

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


def test_calls_of_one_size_go_together_and_a_lack_of_memory_shrinks_the_batch(monkeypatch):
    sizes, stack = [], torch.stack

    def small_card(tensors):
        sizes.append(len(tensors))
        if len(tensors) > 3:
            raise torch.OutOfMemoryError
        return stack(tensors)

    class Doubled(torch.nn.Module):
        def forward(self, given):
            return (2 * given,)

    monkeypatch.setattr(torch, "stack", small_card)
    calls = [(np.full(2 + k % 2, k),) for k in range(12)]
    answers = torch_networks({"doubled": Doubled()}, "cpu", "float32")["doubled"].batch(calls)
    assert [one.tolist() for (one,) in answers] == [(2 * one).tolist() for (one,) in calls]
    assert sizes == [6, 3, 3, 3, 3]


@pytest.mark.parametrize(
    ("kind", "source"), [("detector", weights.DETR), ("segmenter", weights.SAM), ("edges", "edges")]
)
def test_every_network_answers_in_a_batch_as_it_does_alone(kind, source):
    graphs, rng = build_graphs(kind, weights.resolve(source).folder()), np.random.default_rng(0)
    for name, network in torch_networks(graphs, "cpu", "float32").items():
        calls = [example(graphs[name], rng) for _ in range(2)]
        if name in ("detect", "encode"):
            calls = [[pixels[:, :96, :128]] for (pixels,) in calls]
        assert difference(network.batch(calls)[1], network(*calls[1])) < 1e-3, name
