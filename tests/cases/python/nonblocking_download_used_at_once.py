# what: The result of a non-blocking copy to the CPU is used without waiting for it.
# kind: host-access
# severity: none
# culprit: pick_tokens
# needs: torch
import torch
from case import BACKLOG, want_bug

bug = want_bug()


def pick_tokens(logits):
    tokens = logits.argmax(dim=1).to("cpu", non_blocking=True)
    if not bug:
        torch.cuda.current_stream().synchronize()
    return tokens.tolist()


wrong = 0
for _ in range(4):
    logits = torch.randn(32, 1000, device="cuda")
    torch.cuda._sleep(BACKLOG)
    wrong += pick_tokens(logits) != logits.argmax(dim=1).tolist()
print(f"wrong steps {wrong}, want 0")
