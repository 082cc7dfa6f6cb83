# what: One persistent pinned page table is rewritten for the next step while the previous step's
# upload of it is still queued.
# kind: host-buffer
# severity: warning
# culprit: upload_block_table
# needs: torch
import collections
import random

import torch
from case import BACKLOG, want_bug

bug, MAX_BATCH, MAX_BLOCKS, BATCH = want_bug(), 64, 1024, 32
persistent = torch.zeros(MAX_BATCH, 2, MAX_BLOCKS, dtype=torch.int32).pin_memory()
table = torch.zeros(MAX_BATCH, 2, MAX_BLOCKS, dtype=torch.int32, device="cuda")
random.seed(1)


def new_request():
    return random.sample(range(1, 100_000), random.randint(20, 60))


def upload_block_table(requests):
    host = persistent if bug else torch.empty(persistent.shape, dtype=torch.int32, pin_memory=True)
    rows = host.numpy()
    rows[:BATCH] = 0
    for row, blocks in enumerate(requests):
        rows[row, :, : len(blocks)] = blocks
    table[:BATCH].copy_(host[:BATCH], non_blocking=True)


requests, in_flight, wrong = [new_request() for _ in range(BATCH)], collections.deque(), 0
with torch.cuda.stream(torch.cuda.Stream()):
    torch.cuda.synchronize()
    for _ in range(8):
        requests[random.randrange(BATCH)] = new_request()  # one request leaves and another joins
        for blocks in random.sample(requests, 2):  # two cross a block boundary
            blocks.append(random.randrange(1, 100_000))
        torch.cuda._sleep(BACKLOG)  # the stream is held up by cache transfers
        upload_block_table(requests)
        total = table[:BATCH].sum().to("cpu", non_blocking=True)
        in_flight.append(
            (torch.cuda.current_stream().record_event(), total, 2 * sum(map(sum, requests)))
        )
        if len(in_flight) > 1:  # the CPU runs one step ahead
            done, total, want = in_flight.popleft()
            done.synchronize()
            wrong += total.item() != want
torch.cuda.synchronize()
print(f"wrong steps {wrong}, want 0")
