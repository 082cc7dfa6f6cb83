"""Data-parallel training and collectives on one NCCL rank, alone or under torchrun."""

import os

import torch
import torch.distributed as dist
from torch_common import batch, perceptron, show, train_step

if "RANK" in os.environ:
    dist.init_process_group("nccl")
else:
    dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
torch.cuda.set_device(0)

model = torch.nn.parallel.DistributedDataParallel(perceptron())
for _ in range(4):
    train_step(model, batch())
show("weights", *model.parameters())

values = batch()
gathered = torch.empty_like(values)
dist.all_reduce(values, async_op=True).wait()
dist.broadcast(values, src=0)
dist.all_gather_into_tensor(gathered, values)
show("gathered", gathered)

dist.destroy_process_group()
