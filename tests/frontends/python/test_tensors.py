"""What a launch reads from PyTorch's own tensors. They need a GPU and PyTorch."""
# ruff: noqa: E402

import pytest

# Without PyTorch, `torch` alone would be the folder tests/frontends/torch.
if not pytest.importorskip("torch.cuda").is_available():
    pytest.skip("needs a GPU", allow_module_level=True)

import tenon
import torch

PTX = """.version 8.0
.target sm_80
.address_size 64
.entry keep(.param .u64 out, .param .u64 pointer) {
  .reg .u64 a, b;
  ld.param.u64 a, [out];
  ld.param.u64 b, [pointer];
  st.u64 [a], b;
  ret;
}
"""
VIEWS = {
    "whole": lambda t: t,
    "offset": lambda t: t[1, 2:],
    "transposed": lambda t: t.mT,
    "sliced": lambda t: t[..., 1:5],
    "expanded": lambda t: t[:1].expand(3, 6, 8),
    "one_row": lambda t: t[1:2, 2:3, 1:5],
    "empty": lambda t: t.mT[:0],
    "scalar": lambda t: t[1, 2, 3],
    "parameter": lambda t: torch.nn.Parameter(t)[2],
    "leaf": torch.nn.Parameter,
    "subclass": lambda t: t[3].as_subclass(type("Mine", (torch.Tensor,), {})),
    "fp8": lambda t: t.view(torch.float8_e4m3fn)[1],
    "no_dlpack_type": lambda t: t.view(torch.bits16)[1],
}


@pytest.mark.parametrize("view", VIEWS)
def test_the_address_and_contiguity_are_pytorchs(view):
    tensor = VIEWS[view](torch.zeros(4, 6, 8, device="cuda"))
    module, out = tenon.Device().load(PTX), torch.ones(1, dtype=torch.int64, device="cuda")
    kernel = module.kernel("keep", "ptr, ptr")
    if not tensor.is_contiguous():
        with pytest.raises(ValueError, match="argument 2 is not contiguous"):
            kernel(out, tensor, grid=1, block=1)
        kernel = module.kernel("keep", "ptr, strided_ptr")
    kernel(out, tensor, grid=1, block=1)
    assert out.item() == tensor.data_ptr()


def test_a_tensor_with_no_dense_gpu_memory_is_refused():
    kernel = tenon.Device().load(PTX).kernel("keep", "ptr, strided_ptr")
    for tensor, cause in [
        (torch.zeros(4), "on the CPU"),
        (torch.zeros(4, device="meta"), "on no GPU"),
        (torch.zeros(4, device="cuda").to_sparse(), "storage"),
    ]:
        with pytest.raises((ValueError, RuntimeError), match=cause):
            kernel(None, tensor, grid=0, block=1)
