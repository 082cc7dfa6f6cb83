"""Small seeded models and data for the PyTorch workloads."""

import torch
import workload
from torch import nn

torch.manual_seed(1)
torch.set_num_threads(1)
torch.backends.cudnn.deterministic = True

FEATURES = 64
BATCH = 32


def perceptron(width=128, depth=2):
    layers = [nn.Linear(FEATURES, width), nn.ReLU()]
    for _ in range(depth - 1):
        layers += [nn.Linear(width, width), nn.ReLU()]
    return nn.Sequential(*layers, nn.Linear(width, FEATURES)).cuda()


def batch():
    return torch.randn(BATCH, FEATURES).cuda()


def backward(model, inputs):
    """Computes the gradients of learning to reproduce the inputs."""
    model.zero_grad()
    nn.functional.mse_loss(model(inputs), inputs).backward()


def train_step(model, inputs):
    """Plain gradient descent: torch.optim takes seconds to import."""
    backward(model, inputs)
    with torch.no_grad():
        for parameter in model.parameters():
            parameter.add_(parameter.grad, alpha=-0.1)


def side_stream():
    """A new stream that follows what the current one has been given so far."""
    stream = torch.cuda.Stream()
    stream.wait_stream(torch.cuda.current_stream())
    return stream


def show(label, *tensors):
    workload.show(label, *(tensor.detach().cpu().numpy() for tensor in tensors))
