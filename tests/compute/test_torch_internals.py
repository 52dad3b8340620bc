"""The private calls against torch's public ones. test_gpu_path.py does the same for RMSprop."""

import os
import re
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch

from ser.compute import torch_internals


@pytest.mark.parametrize("gelu", [False, True])
@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16])
def test_linear_equals_torchs(dtype, gelu):
    torch.manual_seed(0)
    weight, bias, values = (torch.randn(shape).to(dtype) for shape in [(48, 32), 48, (9, 32)])
    expected = torch.nn.functional.linear(values.float(), weight.float(), bias.float())
    expected = torch.nn.functional.gelu(expected) if gelu else expected
    found = torch_internals.linear(weight, bias, gelu)(values.float())
    assert found.dtype == dtype
    tolerance = 1e-5 if dtype == torch.float32 else 0.02
    torch.testing.assert_close(found.float(), expected, rtol=tolerance, atol=tolerance)


def test_one_core_is_for_the_calling_thread_alone():
    def in_new_thread(first):
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(lambda: first() or torch.get_num_threads()).result()

    before = in_new_thread(lambda: None)
    assert in_new_thread(torch_internals.use_one_core) == 1
    assert in_new_thread(lambda: None) == before


@pytest.mark.skipif(not Path("/proc/cpuinfo").exists(), reason="needs Linux")
def test_bfloat16_follows_the_processors_flags():
    flags = Path("/proc/cpuinfo").read_text().split()
    is_held_back = os.environ.get("ATEN_CPU_CAPABILITY", "avx512") != "avx512"
    assert torch_internals.cpu_has_bfloat16() == ("avx512_bf16" in flags and not is_held_back)


def test_no_other_file_calls_torch_privately():
    own = Path(torch_internals.__file__)
    private = re.compile(r"\btorch(\.\w+)*\.(_[a-zA-Z]|ops\b)")
    assert [f for f in own.parents[1].rglob("*.py") if private.search(f.read_text("utf-8"))] == [
        own
    ]


def test_a_worker_waits_for_a_torch_that_is_being_imported(tmp_path):
    """A model on acoustic features first imports torch while its workers are extracting."""
    lines = [
        "import concurrent.futures, types",
        "from ser.compute.torch_internals import use_one_core",
        "worker = concurrent.futures.ThreadPoolExecutor().submit(use_one_core)",
        "concurrent.futures.wait([worker], 0.2)",
        "get_num_threads, _C = int, types.SimpleNamespace(__file__=None)",
    ]
    (tmp_path / "torch.py").write_text("\n".join(lines))
    program = f"import sys; sys.path[:0] = [{str(tmp_path)!r}]; import torch; torch.worker.result()"
    subprocess.run([sys.executable, "-c", program], check=True, timeout=60)
