# what: Gradient hooks fill slices of one flat bucket from two streams, and the reduction waits
# only for the last hook's stream.
# kind: race
# severity: none
# culprit: average_bucket
# needs: torch
import torch
from case import BACKLOG, want_bug

bug, WIDTH, RANKS = want_bug(), 256, 4
stem, branch, head = (torch.nn.Linear(WIDTH, WIDTH, bias=False).cuda() for _ in range(3))
params = [stem.weight, branch.weight, head.weight]
main, side, reducer = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Stream()
bucket = torch.zeros(len(params) * WIDTH * WIDTH, device="cuda")
arrived, writers = [], []


def average_bucket():
    for stream in writers[-1:] if bug else writers:
        reducer.wait_stream(stream)
    with torch.cuda.stream(reducer):
        bucket.div_(RANKS)


def add_to_bucket(param):
    stream = torch.cuda.current_stream()
    if stream == side:
        torch.cuda._sleep(BACKLOG)
    bucket.narrow(0, len(arrived) * param.numel(), param.numel()).copy_(param.grad.view(-1))
    arrived.append(param)
    writers.append(stream)
    if len(arrived) == len(params):
        average_bucket()


for p in params:
    p.register_post_accumulate_grad_hook(add_to_bucket)
x, wrong = torch.randn(64, WIDTH, device="cuda"), 0
for _ in range(4):
    side.wait_stream(main)
    left = stem(x)
    with torch.cuda.stream(side):
        right = branch(x)
    main.wait_stream(side)
    right.record_stream(main)
    head(left + right).square().sum().backward()
    torch.cuda.synchronize()
    wrong += not torch.equal(bucket, torch.cat([p.grad.view(-1) for p in arrived]) / RANKS)
    order = ["side" if s == side else "main" for s in writers]
    arrived.clear()
    writers.clear()
    del left, right
    for p in params:
        p.grad = None
print(f"wrong steps {wrong}, want 0; slices came from {order}")
