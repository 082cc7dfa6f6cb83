"""Usage: resnet_loop.py STEPS

A step trains a ResNet-50 on one batch, which is prefetched on a side stream.
"""

import rounds
import torch
import torchvision

model = torchvision.models.resnet50().cuda()
optimizer = torch.optim.SGD(model.parameters(), 0.01, momentum=0.9)
host = torch.randn(32, 3, 224, 224).pin_memory()
main, side = torch.cuda.current_stream(), torch.cuda.Stream()


def step():
    with torch.cuda.stream(side):
        batch = host.cuda(non_blocking=True) * 2
    main.wait_stream(side)
    batch.record_stream(main)
    optimizer.zero_grad()
    with torch.autocast("cuda", torch.bfloat16):
        loss = model(batch).float().square().mean()
    loss.backward()
    optimizer.step()


def loop(steps):
    for _ in range(steps):
        step()
    torch.cuda.synchronize()


rounds.serve(loop, warm_up_steps=12)
