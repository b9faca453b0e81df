"""When a call may skip PyTorch's dispatcher, which takes longer than a small GEMM."""

import torch
from torch import Tensor
from torch.autograd import forward_ad

# These are private to PyTorch, which has no public way to ask.
_transformed = torch._C._are_functorch_transforms_active
_dispatch_modes = torch._C._len_torch_dispatch_stack
_function_modes = torch._C._is_torch_function_mode_enabled
_jit_tracing = torch._C._is_tracing
_has_storage = torch._C._has_storage
_compiling = torch.compiler.is_compiling
_PLAIN = Tensor, torch.nn.Parameter


def is_watched() -> bool:
    """Whether a compiler, a tracer or a mode must see each operator."""
    return bool(_compiling() or _dispatch_modes() or _function_modes() or _jit_tracing())


def is_transformed() -> bool:
    """Whether `torch.func` or forward-mode autograd is at work, for which there are no rules."""
    return bool(_transformed() or forward_ad._current_level >= 0)


def refuse_transforms() -> None:
    if is_transformed():
        raise NotImplementedError(
            "this operator has no rule for torch.func or forward-mode autograd"
        )


def is_dense(tensor: Tensor) -> bool:
    """Whether it is no subclass, such as a distributed tensor, and neither sparse nor nested."""
    return type(tensor) in _PLAIN and tensor.layout == torch.strided and not tensor.is_nested


def is_eager(*tensors: Tensor | None) -> bool:
    """Whether nothing watches the call, and each tensor's values are those in its memory."""
    if is_watched() or is_transformed():
        return False
    for tensor in tensors:
        if tensor is not None and (
            not is_dense(tensor)
            or tensor.is_neg()
            or tensor._is_zerotensor()
            or tensor.is_meta
            or not _has_storage(tensor)  # as a batch of gradients has none
        ):
            return False
    return True


def needs_gradient(*tensors: Tensor | None) -> bool:
    return torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in tensors)
