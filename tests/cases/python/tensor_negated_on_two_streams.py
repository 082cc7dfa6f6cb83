# what: Two unordered streams negate one tensor in place. The fix only reads it from both, through
# the same kernel.
# kind: race
# severity: none
# culprit: negate_on_new_stream
# needs: torch
import torch
from case import want_bug

bug = want_bug()
shared, left, right = (torch.ones(4096, device="cuda") for _ in range(3))
torch.cuda.synchronize()


def negate_on_new_stream(out):
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.neg(shared, out=out)


for private in (left, right):
    negate_on_new_stream(shared if bug else private)
torch.cuda.synchronize()
print("done")
