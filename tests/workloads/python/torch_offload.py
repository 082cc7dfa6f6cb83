"""Optimizer state makes a round trip through one pinned buffer at every step.

Only stream order protects the buffer: the host never waits between a download and the upload.
"""

import torch
from torch.nn.utils import parameters_to_vector
from torch_common import backward, batch, perceptron, show, side_stream

model = perceptron()
parameters = list(model.parameters())
sizes = [parameter.numel() for parameter in parameters]
batches = [batch() for _ in range(6)]
parked = torch.zeros(sum(sizes)).pin_memory()
main = torch.cuda.current_stream()
transfers = side_stream()

for inputs in batches:
    with torch.cuda.stream(transfers):
        momentum = parked.cuda(non_blocking=True)
    backward(model, inputs)

    main.wait_stream(transfers)
    with torch.no_grad():
        momentum.mul_(0.9).add_(parameters_to_vector(parameter.grad for parameter in parameters))
        for parameter, change in zip(parameters, momentum.split(sizes), strict=True):
            parameter.add_(change.view_as(parameter), alpha=-0.1)

    transfers.wait_stream(main)
    with torch.cuda.stream(transfers):
        parked.copy_(momentum, non_blocking=True)

torch.cuda.synchronize()
show("weights", *parameters)
show("momentum", parked)
