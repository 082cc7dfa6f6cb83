"""Data-parallel training and collectives on one NCCL rank, alone or under torchrun."""

import os

import torch
import torch.distributed as dist
from torch_common import batch, perceptron, show, train_step
from workload import chosen_fault

fault = chosen_fault("no-wait")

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

# On one rank, collectives are copies. Only an exchange with given splits runs a kernel of NCCL's.
splits = [len(values)]
for _ in range(3):
    exchanged = torch.zeros_like(values)
    exchange = dist.all_to_all_single(exchanged, values, splits, splits, async_op=True)
    if not fault:
        exchange.wait()
    # planted: no-wait
    doubled = exchanged * 2
    exchange.wait()
show("doubled", doubled)

dist.destroy_process_group()
