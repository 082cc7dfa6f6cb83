# what: A side stream sums some rows of a bf16 matmul's output without waiting for it. On Hopper
# that matmul uses tensor copies (TMA).
# kind: race
# severity: none
# culprit: sum_last_rows
# needs: torch
import torch
from case import BACKLOG, want_bug

bug, side = want_bug(), torch.cuda.Stream()
x, weight = (torch.randn(1024, 1024, device="cuda", dtype=torch.bfloat16) for _ in range(2))
out = torch.empty_like(x)


def sum_last_rows():
    if not bug:
        side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        return out[512:].float().sum()


wrong = 0
for _ in range(4):
    x.normal_()
    torch.cuda._sleep(BACKLOG)
    torch.mm(x, weight, out=out)
    total = sum_last_rows()
    torch.cuda.synchronize()
    wrong += total.item() != out[512:].float().sum().item()
print(f"wrong steps {wrong}, want 0")
