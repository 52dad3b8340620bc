"""The 8-bit dense layer against torch's in float32."""

import pytest
import torch
from torch.nn import functional

from ser.compute.device import has_int8
from ser.compute.int8 import int8_linear

pytestmark = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs x86 with AVX2")


@pytest.mark.parametrize("gelu", [False, True])
def test_each_row_is_as_exact_whatever_the_size_of_the_others(gelu):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(48, 64), torch.randn(48) / 100, torch.randn(5, 64)
    x *= torch.tensor([1, 1000, 0.01, 1, 0])[:, None]
    x[3], weight[0] = -x[3].abs(), 0
    expected = functional.linear(x, weight, bias)
    expected = functional.gelu(expected) if gelu else expected
    errors = (int8_linear(weight, bias, gelu)(x) - expected).norm(dim=1)
    assert (errors < 0.02 * expected.norm(dim=1)).all()


def test_the_largest_inputs_and_weights_do_not_saturate():
    weight = torch.tensor([[1.0, 1], [-1, -1], [1, 0], [1, -1], [0.7, 1]]).repeat(4, 64)
    x = torch.ones(8, 128)
    found = int8_linear(weight, torch.zeros(20))(x)
    torch.testing.assert_close(found, x @ weight.T, rtol=0.01, atol=0.01)
