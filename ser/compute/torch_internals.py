"""Every private call into torch. Each does a public call's work faster, or for one thread alone."""

import ctypes
import sys
from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import torch
    from torch import Tensor

USUAL_ROWS = 128
"""oneDNN lays weights out for an input of about this many rows."""


def use_one_core() -> None:
    """Keep this thread's torch off the cores of the other workers.

    `torch.set_num_threads` would also set the count of every thread that starts later.
    """
    if "torch" in sys.modules:
        import torch  # Waits, if another thread is still importing it.

        torch.get_num_threads()  # A thread's first call resets its counts, so it must come first.
        for set_count in _thread_count_setters(torch._C.__file__):
            set_count(1)


@cache
def _thread_count_setters(torch_library: str) -> list[Callable[[int], object]]:
    """Those of the OpenMP and the MKL that torch is linked with. Both act on the calling thread."""
    library = ctypes.CDLL(torch_library)
    names = ("omp_set_num_threads", "MKL_Set_Num_Threads_Local")  # ARM builds have no MKL.
    return [getattr(library, name) for name in names if hasattr(library, name)]


def cpu_has_bfloat16() -> bool:
    import torch

    # ATEN_CPU_CAPABILITY can hold torch to less than the processor has.
    is_allowed = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return is_allowed and torch.cpu._is_avx512_bf16_supported()


def cpu_has_onednn() -> bool:
    """Whether this is an x86 processor with AVX2 or more, which oneDNN's products are tuned for."""
    import torch

    is_recent = torch.backends.cpu.get_cpu_capability().startswith("AVX")
    return is_recent and bool(torch.backends.mkldnn.is_available())


def linear(weight: "Tensor", bias: "Tensor", gelu: bool = False) -> Callable[["Tensor"], "Tensor"]:
    """`x @ weight.T + bias` in the weight's precision, and then a GELU if asked for.

    On x86, oneDNN with weights packed once keeps a single short clip near the processor's peak.
    """
    import torch

    dtype = weight.dtype
    native = dtype == torch.float32 or cpu_has_bfloat16()
    if weight.is_cpu and native and cpu_has_onednn():
        packed = torch.ops.mkldnn._reorder_linear_weight(weight, USUAL_ROWS)
        product = torch.ops.mkldnn._linear_pointwise.default
        return lambda x: product(x.to(dtype), packed, bias, *_activation(gelu))
    return plain_linear(weight, bias, gelu)


def int8_product(
    weight: "Tensor",
    scales: "Tensor",
    bias: "Tensor | None" = None,
    gelu: bool = False,
    dtype: "torch.dtype | None" = None,
) -> Callable[["Tensor", float, int], "Tensor"]:
    """`(x - zero) * step @ weight.T * scales + bias`, and then a GELU if asked for. It needs x86.

    `weight` is int8 and `x` is uint8: for a signed `x`, oneDNN is thousands of times slower.
    """
    import torch

    packed = torch.ops.onednn.qlinear_prepack(weight, [USUAL_ROWS, weight.shape[1]])
    zeros = torch.zeros(len(weight), dtype=torch.int64)
    product = torch.ops.onednn.qlinear_pointwise.default
    output = (1.0, 0, dtype or torch.float32, *_activation(gelu))
    return lambda x, step, zero: product(x, step, zero, packed, scales, zeros, bias, *output)


def _activation(gelu: bool) -> tuple[str, list[float], str]:
    return ("gelu", [], "none") if gelu else ("none", [], "")


def plain_linear(
    weight: "Tensor", bias: "Tensor", gelu: bool = False
) -> Callable[["Tensor"], "Tensor"]:
    """The same, through torch's public calls."""
    import torch

    activate = torch.nn.functional.gelu if gelu else torch.nn.Identity()
    return lambda x: activate(torch.nn.functional.linear(x.to(weight.dtype), weight, bias))


def rmsprop(
    parameters: list["Tensor"], gradients: list["Tensor"], squares: list["Tensor"], lr: "Tensor"
) -> None:
    """With Keras's constants. torch's own keeps `lr` a tensor, as a graph needs, only on a GPU."""
    import torch

    torch._foreach_mul_(squares, 0.9)
    torch._foreach_addcmul_(squares, gradients, gradients, value=0.1)
    sizes = torch._foreach_sqrt(squares)
    torch._foreach_add_(sizes, 1e-7)
    torch._foreach_div_(sizes, -lr)
    torch._foreach_addcdiv_(parameters, gradients, sizes)
