"""Two streams run one half-precision transformer, whose weights both only read."""

import torch
from torch import nn
from torch_common import show, side_stream

WIDTH = 256

layer = nn.TransformerEncoderLayer(WIDTH, 4, 4 * WIDTH, batch_first=True)
model = nn.TransformerEncoder(layer, 2).cuda().half().eval()
inputs = [torch.randn(4, length, WIDTH).cuda().half() for length in (128, 64)]
streams = [side_stream(), side_stream()]
outputs = []

with torch.no_grad():
    for _ in range(4):
        for stream, tokens in zip(streams, inputs, strict=True):
            with torch.cuda.stream(stream):
                outputs.append(model(tokens))

torch.cuda.synchronize()
show("outputs", *outputs)
