"""The measuring process's environment: what we set, and what else steers its libraries."""

from __future__ import annotations

import os
import re
import site
from typing import Sequence

from ..records.privacy import SECRET, digest, is_plain

# Freed memory stays in the heap, as it does in a GPU's allocator, so no call pays for page faults.
ALLOCATOR = ":".join(
    f"glibc.malloc.{setting}"
    for setting in (
        "mmap_max=0",
        "trim_threshold=0xffffffffffff",
        "hugetlb=1",
        # Aligning a tensor leaves scraps beside it. Cached, they keep its place from being reused,
        # and the next seven results would each take new memory.
        "tcache_count=0",
        "mxfast=0",
    )
)
# These would turn FP32 into something less, or move work to the CPU.
FORBIDDEN = (
    "TORCH_ALLOW_TF32_CUBLAS_OVERRIDE",
    "NVIDIA_TF32_OVERRIDE",
    "ONEDNN_DEFAULT_FPMATH_MODE",
    "DNNL_DEFAULT_FPMATH_MODE",
    "PYTORCH_ENABLE_MPS_FALLBACK",
    "PYTORCH_ENABLE_XPU_FALLBACK",
)
# torch then carves no small tensor out of a large free block, which would pin all of it. It also
# allocates anew far more often, so only cases that need it get it.
WHOLE_BLOCKS = dict.fromkeys(
    ("PYTORCH_ALLOC_CONF", "PYTORCH_CUDA_ALLOC_CONF", "PYTORCH_HIP_ALLOC_CONF"),
    "max_split_size_mb:64",
)
FAMILIES = re.compile(
    r"(OMP|GOMP|KMP|MKL|OPENBLAS|GOTO|BLIS|VECLIB|NPY|DNNL|ONEDNN|IDEEP|FBGEMM|MALLOC|ATEN|TORCH"
    r"|PYTORCH|TORCHINDUCTOR|TORCHDYNAMO|TRITON|CUDA|CUBLAS|CUBLASLT|CUDNN|CUSPARSE|NCCL|RCCL|GLOO"
    r"|HIP|HIPBLASLT|HSA|GPU|AMD|MIOPEN|ROCBLAS|TENSILE|SYCL|ZE|UR|PT_HPU|POPLAR|POPART|POPTORCH"
    r"|SF|XLA|JAX|LIBTPU)_.*|LD_PRELOAD|LRU_CACHE_CAPACITY|DISABLE_ADDMM_(CUDA|HIP)_LT"
)
# Within those families: which card, where things lie, and how much is logged.
INERT = re.compile(
    r".*(VISIBLE_\w+|DEVICE_ORDER|DEVICE_ORDINAL|AFFINITY_MASK|_HOME|_ROOT|_DIR|_PATH|(?<!GFX)_VERSION"
    r"|_ARCH_LIST|_IFNAME|_LOGS?|_LOG_LEVEL|_SDK_ENABLED)"
)


def _ours(threads: int) -> dict[str, str]:
    counts = [f"{library}_NUM_THREADS" for library in ("OMP", "MKL", "OPENBLAS", "GOTO")]
    return {
        **dict.fromkeys([*counts, "VECLIB_MAXIMUM_THREADS"], str(threads)),
        "GLIBC_TUNABLES": ALLOCATOR,
        # Its idle threads spin for 2^18 cycles, not 2^26, which would slow the next torch call.
        "OPENBLAS_THREAD_TIMEOUT": "18",
        "GCDA_MONITOR": "1",  # or an attached IPU reports no power
        "TORCHINDUCTOR_COMPILE_THREADS": "1",  # or its helpers would start up beside the samples
    }


def environment(threads: int) -> dict[str, str]:
    kept = {name: value for name, value in os.environ.items() if name not in FORBIDDEN}
    # CUDA then numbers the cards as nvidia-smi and Slurm do, not the quickest first.
    return {"CUDA_DEVICE_ORDER": "PCI_BUS_ID", **kept, **_ours(threads)}


def writable_home(spare: str) -> dict[str, str]:
    """MIOpen and Triton must write there, and Apptainer's --no-home leaves them nowhere."""
    if os.access(os.path.expanduser("~"), os.W_OK):
        return {}
    return {"HOME": spare, "PYTHONUSERBASE": site.getuserbase()}


def steering(configured: Sequence[str] = ()) -> dict[str, str]:
    """The libraries' variables, and any that the config sets. Doubtful values become digests."""
    found = {}
    for name, value in sorted(os.environ.items()):
        known = FAMILIES.fullmatch(name) and not INERT.fullmatch(name)
        chosen = name in configured and "VISIBLE" not in name
        if (known or chosen) and not (name in FORBIDDEN or name in _ours(1) or SECRET.search(name)):
            found[name] = value if known and is_plain(value) else f"#{digest(value, 6)}"
    return found
