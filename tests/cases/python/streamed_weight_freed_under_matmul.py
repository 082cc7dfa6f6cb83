# what: Each layer's weight is uploaded on a transfer stream and dropped after its matmul is
# queued; the next upload lands in the same block.
# kind: use-after-free
# severity: warning
# culprit: upload_weight
# needs: torch
import torch
from case import BACKLOG, want_bug

bug, TOKENS, WIDTH = want_bug(), 1024, 2048
weights = [(torch.randn(WIDTH, WIDTH) / WIDTH**0.5).bfloat16().pin_memory() for _ in range(4)]
compute, transfer = torch.cuda.current_stream(), torch.cuda.Stream()


def upload_weight(host):
    with torch.cuda.stream(transfer):
        weight = host.to("cuda", non_blocking=True)
    compute.wait_stream(transfer)
    return weight


def streamed_linear(x, host):
    weight = upload_weight(host)
    torch.cuda._sleep(BACKLOG)
    y = torch.nn.functional.linear(x, weight)
    if not bug:
        transfer.wait_stream(compute)
    return y


got = want = torch.randn(TOKENS, WIDTH, device="cuda", dtype=torch.bfloat16)
for host in weights:
    want = torch.nn.functional.linear(want, host.cuda())
for host in weights:
    got = streamed_linear(got, host)
print(f"largest difference {(got - want).abs().max().item()}, want 0.0")
