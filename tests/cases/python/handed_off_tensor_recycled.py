# what: A tensor made on one side stream is read on another and dropped; the caching allocator
# gives its block to the first stream's next result.
# kind: use-after-free
# severity: warning
# culprit: score_tokens
# needs: torch
import torch
from case import BACKLOG, want_bug

bug, TOKENS, WIDTH = want_bug(), 2048, 512
main, auxiliary, indexer = torch.cuda.current_stream(), torch.cuda.Stream(), torch.cuda.Stream()


def prepare_keys(x):
    return torch.tanh(x), x.mean(dim=1, keepdim=True)


def score_tokens(keys, weights):
    torch.cuda._sleep(BACKLOG)
    return (keys * weights).sum(dim=1)


def attention_prologue(x):
    auxiliary.wait_stream(main)
    with torch.cuda.stream(auxiliary):
        keys, weights = prepare_keys(x)
    indexer.wait_stream(auxiliary)
    with torch.cuda.stream(indexer):
        scores = score_tokens(keys, weights)
    if not bug:
        keys.record_stream(indexer)
        weights.record_stream(indexer)
    old_block = keys.data_ptr()
    del keys, weights
    with torch.cuda.stream(auxiliary):
        gate = torch.sigmoid(x)
    main.wait_stream(auxiliary)
    main.wait_stream(indexer)
    return scores + gate[:, 0], gate.data_ptr() == old_block


x = torch.randn(TOKENS, WIDTH, device="cuda")
want = score_tokens(*prepare_keys(x)) + torch.sigmoid(x)[:, 0]
results = [attention_prologue(x) for _ in range(4)]
wrong = sum(not torch.allclose(got, want, atol=1e-4) for got, _ in results)
print(f"wrong layers {wrong}, want 0; block reused {sum(reused for _, reused in results)} times")
