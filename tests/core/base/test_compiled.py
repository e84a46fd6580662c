import numpy as np

from stereoroto.core.base.compiled import compiled


@compiled(inline="always")
def square(value):
    return value * value


@compiled()
def sum_of_squares(values):
    return sum([square(value) for value in values])


def test_one_loop_calls_another_in_machine_code():
    assert sum_of_squares(np.arange(4.0)) == 14
    assert len(sum_of_squares.nopython_signatures) == 1
