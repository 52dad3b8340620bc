"""The 8-bit dense layers against torch's in float32."""

import pytest
import torch
from torch.nn import functional

from ser.compute.device import has_int8
from ser.compute.int8 import int8_linear, int8_normed_linear

pytestmark = pytest.mark.skipif(not has_int8(torch.device("cpu")), reason="needs x86 with AVX2")


def test_each_row_is_as_exact_whatever_the_size_of_the_others():
    torch.manual_seed(0)
    weight, bias, x = torch.randn(48, 64), torch.randn(48) / 100, torch.randn(5, 64)
    x *= torch.tensor([1, 1000, 0.01, 1, 0])[:, None]
    x[3], weight[0] = -x[3].abs(), 0
    expected = functional.linear(x, weight, bias)
    errors = (int8_linear(weight, bias)(x) - expected).norm(dim=1)
    assert (errors < 0.02 * expected.norm(dim=1)).all()


@pytest.mark.parametrize("gelu", [False, True])
def test_a_norm_with_uneven_gains_and_a_dense_layer(gelu):
    torch.manual_seed(0)
    weight, bias, x = torch.randn(48, 64) / 8, torch.randn(48), torch.randn(4, 64)
    gain, shift = 3 * torch.randn(64), torch.randn(64)
    x *= torch.tensor([1, 1000, 0.1, 0])[:, None]
    gain[0] = 0
    layer = int8_normed_linear((gain, shift), weight, bias, gelu, torch.float32)
    found = layer(x)
    expected = functional.linear(functional.layer_norm(x, [64], gain, shift), weight, bias)
    expected = functional.gelu(expected) if gelu else expected
    assert ((found - expected).norm(dim=1) < 0.03 * expected.norm(dim=1)).all()
    torch.testing.assert_close(layer(x[3:]), expected[3:], rtol=0, atol=1e-4)


def test_a_value_that_is_not_finite_stays_so():
    weight, bias, x = torch.ones(4, 8), torch.zeros(4), torch.full((2, 8), torch.nan)
    norm = torch.ones(8), torch.zeros(8)
    assert int8_linear(weight, bias)(x).isnan().all()
    assert int8_normed_linear(norm, weight, bias, False, torch.float32)(x).isnan().all()


def test_the_largest_inputs_and_weights_do_not_saturate():
    weight = torch.tensor([[1.0, 1], [-1, -1], [1, 0], [1, -1], [0.7, 1]]).repeat(4, 64)
    x = torch.ones(8, 128)
    found = int8_linear(weight, torch.zeros(20))(x)
    torch.testing.assert_close(found, x @ weight.T, rtol=0.01, atol=0.01)
