"""Many kinds of operation read a tensor on a side stream, or in a graph, which is then dropped."""

import torch
from torch_common import show, side_stream
from workload import chosen_fault

SIDE = 256

fault = chosen_fault("no-record-stream", "no-reference")
main, side = torch.cuda.current_stream(), side_stream()
weight = torch.randn(SIDE, SIDE, device="cuda")
kept = []


def hand_off(operation, dtype=torch.float32):
    values = torch.ones(SIDE, SIDE, device="cuda", dtype=dtype)
    side.wait_stream(main)
    with torch.cuda.stream(side):
        result = operation(values)
    if fault != "no-record-stream":
        values.record_stream(side)
    del values
    others = [torch.zeros(SIDE, SIDE, device="cuda", dtype=dtype) for _ in range(4)]
    torch.cuda.synchronize()
    show("result", result.float(), *(other.float() for other in others))


def replay(operation):
    values, graph = torch.ones(SIDE, SIDE, device="cuda"), torch.cuda.CUDAGraph()
    operation(values)
    with torch.cuda.graph(graph):
        result = operation(values)
    if fault != "no-reference":
        kept.append(values)
    del values
    graph.replay()
    show("replayed", result)


# planted: no-record-stream
hand_off(lambda values: values.sum(dim=0))
# planted: no-record-stream
hand_off(lambda values: values.t() + weight)
# planted: no-record-stream
hand_off(lambda values: values[SIDE // 2 :].exp())
# planted: no-record-stream
hand_off(lambda values: values @ weight)
# planted: no-record-stream
hand_off(lambda values: values @ values, torch.bfloat16)
# planted: no-record-stream
hand_off(lambda values: values.softmax(dim=1))
# planted: no-record-stream
hand_off(lambda values: values.clone())
# planted: no-record-stream
hand_off(lambda values: torch.cat([values, weight]))
# planted: no-record-stream
hand_off(lambda values: values.to("cpu", non_blocking=True))
# planted: no-record-stream
hand_off(lambda values: torch.conv2d(values.view(1, 16, 64, 64), weight[0].view(16, 16, 1, 1)))

# planted: no-reference
replay(lambda values: values * 2)
# planted: no-reference
replay(lambda values: values.sum(dim=0))
# planted: no-reference
replay(lambda values: values @ weight)
# planted: no-reference
replay(lambda values: values.clone())
