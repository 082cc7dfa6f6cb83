"""Graphs for several batch sizes share a pool, and keep no tensor that was made in a capture."""

import torch
from torch_common import FEATURES, perceptron, show, side_stream

SIZES = (32, 8, 2)

model = perceptron(depth=3)
inputs = torch.zeros(max(SIZES), FEATURES, device="cuda")
outputs = torch.zeros_like(inputs)
pool, graphs, results = torch.cuda.graph_pool_handle(), {}, []

with torch.no_grad():
    capture = side_stream()
    for size in SIZES:
        with torch.cuda.stream(capture):
            model(inputs[:size])
        graphs[size] = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graphs[size], pool=pool, stream=capture):
            outputs[:size] = torch.cat(model(inputs[:size]).chunk(2)[::-1]).softmax(dim=1)
    torch.cuda.current_stream().wait_stream(capture)

    for size in (2, 32, 8, 32, 2, 8):
        inputs[:size] = torch.randn(size, FEATURES, device="cuda")
        graphs[size].replay()
        results.append(outputs[:size] + model(inputs[:size]))

show("results", *results)
