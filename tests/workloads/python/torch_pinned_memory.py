"""Uses pinned tensors on the CPU while their neighbours on the page are in flight.

The CPU reads them through NumPy, saves them, and fills them from a file. faulthandler is on.
"""

import faulthandler
import tempfile

import torch
from torch_common import show
from workload import chosen_fault

fault = chosen_fault("early-numpy", "early-save", "early-readinto", "early-threads")
stream = torch.cuda.current_stream()
values = torch.arange(64.0, device="cuda")
faulthandler.enable()


def download(tensor, early):
    """Leaves a neighbour in flight, and the tensor too if `early` is the planted fault."""
    result = tensor.to("cpu", non_blocking=True)
    if fault != early:
        stream.synchronize()
    return result, values.to("cpu", non_blocking=True)


with tempfile.TemporaryFile(buffering=0) as file:
    result, neighbour = download(values * 2, "early-numpy")
    # planted: early-numpy
    show("sum", torch.tensor(result.numpy().sum()))

    result, neighbour = download(values * 3, "early-save")
    # planted: early-save
    torch.save(result, file)
    file.seek(0)
    show("saved", torch.load(file))

    file.seek(0)
    file.write(bytes(range(64)) * 4)
    staging = torch.zeros(256, dtype=torch.uint8).pin_memory()
    for _ in range(3):
        file.seek(0)
        # planted: early-readinto
        file.readinto(staging.numpy())
        uploaded = staging.cuda(non_blocking=True)
        if fault != "early-readinto":
            stream.synchronize()
        neighbour = values.to("cpu", non_blocking=True)
    show("read", uploaded)

torch.set_num_threads(4)
# The thread that is caught may be one of OpenMP's, which has no Python line.
# planted: early-threads
result, neighbour = download(values.repeat(1 << 14), "early-threads")
show("maximum", result.max())
