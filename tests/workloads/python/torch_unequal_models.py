"""A convolutional network and a transformer train at once, each on a stream of its own."""

import torch
import torchvision
from torch import nn
from torch_common import show, side_stream

encoder_layer = nn.TransformerEncoderLayer(64, 4, 128, batch_first=True)
models = [
    torchvision.models.resnet18(num_classes=10).cuda(),
    nn.TransformerEncoder(encoder_layer, 2).cuda(),
]
shapes = [(8, 3, 64, 64), (8, 16, 64)]
optimizers = [
    torch.optim.SGD(models[0].parameters(), 0.01, momentum=0.9),
    torch.optim.AdamW(models[1].parameters(), fused=True),
]
streams = [side_stream(), side_stream()]

for _ in range(4):
    for stream, model, shape, optimizer in zip(streams, models, shapes, optimizers, strict=True):
        with torch.cuda.stream(stream):
            optimizer.zero_grad()
            model(torch.randn(shape, device="cuda")).square().mean().backward()
            nn.utils.clip_grad_norm_(model.parameters(), 1.0)
            optimizer.step()

torch.cuda.synchronize()
for model in models:
    show("weights", *model.parameters())
