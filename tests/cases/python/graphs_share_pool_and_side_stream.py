# what: Graphs for three batch sizes share one memory pool, each forks a side stream for a shared
# expert, and results leave on a copy stream.
# needs: torch
import torch

WIDTH, SIZES = 512, (64, 16, 4)
routed, shared = (
    torch.randn(WIDTH, WIDTH, device="cuda", dtype=torch.bfloat16) / WIDTH**0.5 for _ in range(2)
)
inputs = torch.zeros(max(SIZES), WIDTH, device="cuda", dtype=torch.bfloat16)
capture, side, output = (torch.cuda.Stream() for _ in range(3))


def model(x):
    for _ in range(2):
        here = torch.cuda.current_stream()
        side.wait_stream(here)
        with torch.cuda.stream(side):
            extra = torch.nn.functional.silu(x @ shared)
        y = torch.relu(x @ routed)
        here.wait_stream(side)  # with the wait above, this makes every block's reuse safe
        x = y.add_(extra)
    return x


graphs, pool, main = {}, torch.cuda.graph_pool_handle(), torch.cuda.current_stream()
for size in SIZES:
    capture.wait_stream(main)
    with torch.cuda.stream(capture):
        model(inputs[:size])
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph, pool=pool, stream=capture):
        graphs[size] = graph, model(inputs[:size])
torch.cuda.synchronize()

pending = []
for size in (4, 64, 16, 64, 4, 16):
    x = torch.randn(size, WIDTH, device="cuda", dtype=torch.bfloat16)
    inputs[:size].copy_(x)
    graph, out = graphs[size]
    graph.replay()
    kept = out.clone()  # the next replay may overwrite `out`
    output.wait_stream(main)
    with torch.cuda.stream(output):
        host = kept.to("cpu", non_blocking=True)
    kept.record_stream(output)
    pending.append((x, host, output.record_event()))
wrong = 0
for x, host, done in pending:
    done.synchronize()
    wrong += not torch.allclose(host.float(), model(x).float().cpu(), atol=0.05)
print(f"wrong batches {wrong}, want 0")
