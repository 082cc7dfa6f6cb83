"""Trains a ResNet with Adam. Batches arrive on a second stream, and a third averages weights."""

import torch
import torchvision
from torch_common import show
from workload import chosen_fault

STEPS, BATCH, CLASSES, DECAY = 6, 16, 10, 0.9

fault = chosen_fault(
    "no-wait-before-forward", "no-wait-before-step", "no-wait-before-average", "no-record-stream"
)
model = torchvision.models.resnet18(num_classes=CLASSES).cuda()
weights = [parameter.detach() for parameter in model.parameters()]
average = [weight.clone() for weight in weights]
optimizer = torch.optim.Adam(model.parameters())
batches = [
    (torch.randn(BATCH, 3, 64, 64).pin_memory(), torch.randint(CLASSES, (BATCH,)).pin_memory())
    for _ in range(STEPS)
]
main, loading, averaging = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Stream()


def prefetch(images, labels):
    with torch.cuda.stream(loading):
        # planted: no-wait-before-forward, planted: no-record-stream
        return images.cuda(non_blocking=True).mul_(0.5), labels.cuda(non_blocking=True)


def train(images, labels):
    if fault != "no-wait-before-forward":
        main.wait_stream(loading)
    if fault != "no-record-stream":
        images.record_stream(main)
        labels.record_stream(main)
    optimizer.zero_grad()
    torch.nn.functional.cross_entropy(model(images), labels).backward()
    if fault != "no-wait-before-step":
        main.wait_stream(averaging)
    # planted: no-wait-before-step, planted: no-wait-before-average
    optimizer.step()


def update_average():
    if fault != "no-wait-before-average":
        averaging.wait_stream(main)
    with torch.cuda.stream(averaging):
        # planted: no-wait-before-step, planted: no-wait-before-average
        torch._foreach_lerp_(average, weights, 1 - DECAY)


for batch in batches:
    train(*prefetch(*batch))
    update_average()

torch.cuda.synchronize()
show("weights", *weights)
show("average", *average)
