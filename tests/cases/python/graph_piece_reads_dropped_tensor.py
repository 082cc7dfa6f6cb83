# what: A captured piece holds the address of an eager operation's output; that tensor is dropped,
# and its cached block goes to another tensor.
# kind: use-after-free
# severity: warning
# thorough: warning
# culprit: replay_tail
# needs: torch
import torch
from case import want_bug

bug, HEADS, TOKENS, DEPTH = want_bug(), 8, 64, 64
values = torch.randn(HEADS, TOKENS, DEPTH, device="cuda")
bias = torch.randn(DEPTH, device="cuda")
persistent = None if bug else torch.empty_like(values)


def eager_attention(scores):
    return torch.bmm(scores, values, out=persistent)


def tail(mixed):
    return torch.relu(mixed + bias)


def capture_tail(scores):
    mixed, graph = eager_attention(scores), torch.cuda.CUDAGraph()
    tail(mixed)
    with torch.cuda.graph(graph):
        out = tail(mixed)
    return graph, out


def replay_tail(mixed):
    graph.replay()
    return out.clone()


scores = torch.rand(HEADS, TOKENS, TOKENS, device="cuda")
graph, out = capture_tail(scores)
request_state = [torch.full_like(values, 7.0) for _ in range(2)]
wrong = 0
for _ in range(3):
    scores.uniform_()
    mixed = eager_attention(scores)
    wrong += not torch.equal(replay_tail(mixed), tail(mixed))
print(f"wrong steps {wrong}, want 0")
