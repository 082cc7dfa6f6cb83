# what: Two streams run cat and foreach kernels on tensors of their own. The kernels' large
# argument structs keep old pointers in unused elements.
# needs: torch
import torch

streams = [torch.cuda.Stream(), torch.cuda.Stream()]
for step in range(12):
    with torch.cuda.stream(streams[step % 2]):
        parts = [torch.randn(64, 64, device="cuda") for _ in range(3 if step % 2 else 24)]
        torch._foreach_mul_(parts, 0.5)
        torch._foreach_add_(parts, [part.sin() for part in parts])
        joined = torch.cat(parts).relu_()
        scratch = torch.zeros_like(joined).copy_(joined)
torch.cuda.synchronize()
print("done")
