"""Trains on batches that forked workers load, a thread pins and a side stream uploads."""

import torch
from torch.utils.data import DataLoader, TensorDataset
from torch_common import BATCH, FEATURES, perceptron, show, side_stream, train_step

model = perceptron()
loader = DataLoader(
    TensorDataset(torch.randn(8 * BATCH, FEATURES)),
    batch_size=BATCH,
    shuffle=True,
    num_workers=2,
    pin_memory=True,
    multiprocessing_context="fork",
)
main = torch.cuda.current_stream()
uploads = side_stream()

for _ in range(2):
    for (pinned,) in loader:
        with torch.cuda.stream(uploads):
            inputs = pinned.cuda(non_blocking=True)
        main.wait_stream(uploads)
        inputs.record_stream(main)
        train_step(model, inputs)

show("weights", *model.parameters())
