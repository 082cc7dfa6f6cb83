"""torch.compile's graph trees train and infer. They use their pool outside any capture too."""

import torch
from torch_common import FEATURES, batch, perceptron, show

torch._inductor.config.compile_threads = 1

model = perceptron()
optimizer = torch.optim.SGD(model.parameters(), 0.1)


@torch.compile(mode="reduce-overhead")
def loss_of(inputs):
    return (model(inputs) - inputs).square().mean()


@torch.compile(mode="reduce-overhead", dynamic=False)
def halves(values):
    doubled = values * 2
    torch._dynamo.graph_break()
    return doubled * 2


for _ in range(5):
    optimizer.zero_grad()
    loss_of(batch()).backward()
    optimizer.step()
# Autotuning picks reductions by their timing, and they round differently.
print("weights", *(f"{each.abs().mean().item():.3g}" for each in model.parameters()))

# Large enough that each graph's copy of its input has a segment to itself.
for _ in range(4):
    result = halves(torch.ones(1 << 16, FEATURES, device="cuda")).clone()
show("result", result)
