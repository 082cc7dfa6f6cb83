"""Both generations of FSDP train on one NCCL rank, with their side streams and resized storage."""

import torch
import torch.distributed as dist
from torch import nn
from torch.distributed import fsdp
from torch.distributed.fsdp.wrap import ModuleWrapPolicy
from torch_common import batch, perceptron


def train(model):
    optimizer = torch.optim.AdamW(model.parameters())
    for _ in range(4):
        inputs = batch()
        optimizer.zero_grad()
        loss = nn.functional.mse_loss(model(inputs).float(), inputs)
        loss.backward()
        optimizer.step()
    print(f"loss {loss.item():.4f}")


def wrapped(model):
    return fsdp.FullyShardedDataParallel(
        model,
        auto_wrap_policy=ModuleWrapPolicy([nn.Linear]),
        mixed_precision=fsdp.MixedPrecision(param_dtype=torch.bfloat16),
        device_id=0,
    )


def sharded(model):
    precision = fsdp.MixedPrecisionPolicy(param_dtype=torch.bfloat16, reduce_dtype=torch.float32)
    for layer in model[::2]:
        fsdp.fully_shard(layer, mp_policy=precision)
    return fsdp.fully_shard(model, mp_policy=precision)


dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
torch.cuda.set_device(0)
train(wrapped(perceptron(depth=3)))
train(sharded(perceptron(depth=3)))
dist.destroy_process_group()
