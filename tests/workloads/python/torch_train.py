"""Trains a convolutional network with cuDNN and Adam, all on one created stream."""

import torch
from torch import nn
from torch_common import BATCH, show
from workload import chosen_fault

fault = chosen_fault("wrong-stream")

with torch.cuda.stream(torch.cuda.Stream()):
    model = nn.Sequential(
        nn.Conv2d(3, 16, 3, padding=1),
        nn.BatchNorm2d(16),
        nn.ReLU(),
        nn.Conv2d(16, 32, 3, stride=2, padding=1),
        nn.ReLU(),
        nn.Dropout(0.1),
        nn.Flatten(),
        nn.Linear(32 * 8 * 8, 10),
    ).cuda()
    optimizer = torch.optim.Adam(model.parameters())
    for _ in range(5):
        images = torch.randn(BATCH, 3, 16, 16).pin_memory().cuda(non_blocking=True)
        labels = torch.randint(10, (BATCH,)).cuda()
        assert torch.backends.cudnn.is_acceptable(images)
        optimizer.zero_grad()
        loss = nn.functional.cross_entropy(model(images), labels)
        loss.backward()
        optimizer.step()
        print(f"loss {loss.item():.6f}")
    show("weights", *model.parameters())

if fault:
    # planted: wrong-stream
    loss.detach().mul_(2)
torch.cuda.synchronize()
