"""A mixture-of-experts layer with SwiGLU, forward and backward, with no host synchronisation.

Without a GPU, it runs a small layer's kernels in the simulator.
"""

import tenon.torch as tt
import torch
from torch import Tensor


def expert_layer(
    x: Tensor, w_in: Tensor, w_out: Tensor, choices: Tensor, weights: Tensor
) -> Tensor:
    """Each token's weighted sum of the experts that it chose.

    x: tokens, hidden          w_in: experts, 2 * inner, hidden (the gate's rows first)
    choices: tokens, top_k     w_out: experts, hidden, inner
    weights: tokens, top_k
    """
    routing = tt.route(choices, experts=w_in.shape[0])
    row_weights = weights.flatten().index_select(0, routing.row_slots)
    inner = tt.grouped_matmul(
        x, w_in.mT, routing.group_sizes, gather=routing, gate="silu", row_weights=row_weights
    )
    return tt.grouped_matmul(inner, w_out.mT, routing.group_sizes, combine=routing)


def one_expert_at_a_time(
    x: Tensor, w_in: Tensor, w_out: Tensor, choices: Tensor, weights: Tensor
) -> Tensor:
    """The same in plain PyTorch and fp32, to check it."""
    result = torch.zeros(x.shape, device=x.device)
    for expert, (first, second) in enumerate(zip(w_in.float(), w_out.float(), strict=True)):
        tokens, ranks = torch.where(choices == expert)
        gate, up = (x.float()[tokens] @ first.T).chunk(2, 1)
        inner = torch.nn.functional.silu(gate) * up * weights.float()[tokens, ranks, None]
        result = result.index_add(0, tokens, inner @ second.T)
    return result


def main(device: str, tokens: int, hidden: int, inner: int, experts: int, top_k: int) -> None:
    torch.manual_seed(0)

    def parameter(*shape: int) -> Tensor:
        values = torch.randn(shape, device=device) / shape[-1] ** 0.5
        return values.bfloat16().requires_grad_()

    x, router = parameter(tokens, hidden), parameter(experts, hidden)
    w_in, w_out = parameter(experts, 2 * inner, hidden), parameter(experts, hidden, inner)
    # Most tokens want the first expert, and none the last.
    skew = torch.zeros(experts, device=device)
    skew[0], skew[-1] = hidden**-0.5, -torch.inf
    target = torch.randn(tokens, hidden, device=device)

    results = []
    for layer in expert_layer, one_expert_at_a_time:
        weights, choices = (tt.linear(x, router).float() + skew).softmax(1).topk(top_k)
        y = layer(x, w_in, w_out, choices, weights)
        results.append([y, *torch.autograd.grad((y * target).sum(), [x, router, w_in, w_out])])
    print("rows for each expert:", tt.route(choices, experts).group_sizes.tolist())
    for name, got, wanted in zip(["y", "dx", "drouter", "dw_in", "dw_out"], *results, strict=True):
        error = ((got - wanted).norm() / wanted.norm()).item()
        print(f"{name}: relative error {error:.4f}")
        assert error < 0.02


if __name__ == "__main__":
    if torch.cuda.is_available():
        main("cuda", tokens=4096, hidden=1024, inner=512, experts=16, top_k=4)
    else:
        with tt.simulate():
            main("cpu", tokens=96, hidden=64, inner=32, experts=5, top_k=2)
