"""Loading a model onto the best device, in the number format that suits it."""

import ctypes
import mmap
import sys
from typing import Any

import torch
import transformers

from bdog_graph.errors import BdogError


class HalfStoredLinear(torch.nn.Module):
    """Weights stored in 16 bits and multiplied in 32.

    Without native bfloat16 an x86 processor emulates it about eight times slower than this,
    and plain float32 takes twice the memory and decodes at a third of the speed.
    """

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        bias = None if linear.bias is None else linear.bias.detach().float()
        self.packed = torch.ops.quantized.linear_prepack_fp16(linear.weight.detach().float(), bias)

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.quantized.linear_dynamic_fp16(inputs.contiguous(), self.packed)


class BlockedLinear(torch.nn.Module):
    """With fast bfloat16, weights laid out once for the processor decode up to twice as fast."""

    def __init__(self, linear: torch.nn.Linear) -> None:
        super().__init__()
        self.bias = linear.bias
        self.packed = torch.ops.mkldnn._reorder_linear_weight(linear.weight.detach(), None)

    def forward(self, inputs: torch.Tensor) -> Any:
        return torch.ops.mkldnn._linear_pointwise(inputs, self.packed, self.bias, "none", [], "")


def load(name: str) -> tuple[Any, Any]:
    """The model and its processor, from a hub id or a folder."""
    transformers.logging.set_verbosity_error()  # type: ignore[no-untyped-call]
    if not sys.stderr.isatty():
        transformers.logging.disable_progress_bar()  # type: ignore[no-untyped-call]
    device, dtype = _placement()
    try:
        processor = transformers.AutoProcessor.from_pretrained(name)  # type: ignore[no-untyped-call]
        model: Any = transformers.AutoModelForImageTextToText.from_pretrained(name, dtype=dtype)
    except (OSError, ValueError, ImportError) as error:
        cause = str(error).strip().splitlines()[0]
        raise BdogError(
            f"Cannot load local:{name} as a vision model. Give a Hugging Face id or a "
            f"model's folder. ({cause})",
            "setup",
        ) from error
    return model.to(device).eval().requires_grad_(False), processor


def pack_if_faster(model: Any) -> None:
    if model.device.type != "cpu" or not _has_x86_kernels():
        return
    widened = _is_slow_at_bfloat16()
    packed = HalfStoredLinear if widened else BlockedLinear
    for parent in model.modules():
        for name, child in parent.named_children():
            if type(child) is torch.nn.Linear:
                setattr(parent, name, packed(child))
                if child.weight is not model.get_input_embeddings().weight:
                    _release(child.weight)
    if widened:
        model.float()


def _release(weight: torch.Tensor) -> None:
    """Give back a discarded tensor's pages now. All tensors share one mapping of the weights
    file, which would otherwise stay in memory beside the packed copy until the last is gone."""
    start = -(-weight.data_ptr() // mmap.PAGESIZE) * mmap.PAGESIZE
    length = (weight.data_ptr() + weight.nbytes - start) // mmap.PAGESIZE * mmap.PAGESIZE
    if sys.platform == "linux" and length > 0:
        madvise = ctypes.CDLL(None).madvise
        madvise(ctypes.c_void_p(start), ctypes.c_size_t(length), mmap.MADV_DONTNEED)


def _placement() -> tuple[str, torch.dtype]:
    if torch.cuda.is_available():
        return "cuda", torch.bfloat16 if torch.cuda.is_bf16_supported() else torch.float16
    if torch.backends.mps.is_available():
        return "mps", torch.float16
    return "cpu", torch.bfloat16


def _is_slow_at_bfloat16() -> bool:
    """Without AMX, Intel's bfloat16 instructions reach about half the speed of its float32."""
    cpu = torch.cpu.get_capabilities()
    return not cpu["amx_bf16"] and (not cpu["avx512_bf16"] or "Intel" in cpu["cpu_name"])


def _has_x86_kernels() -> bool:
    vector_unit = torch.backends.cpu.get_cpu_capability()
    return "fbgemm" in torch.backends.quantized.supported_engines and vector_unit.startswith("AVX")
