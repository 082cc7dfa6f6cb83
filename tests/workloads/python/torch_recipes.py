"""Common training recipes, each with batches from one side stream and a logger on another."""

import threading

import torch
import torch.distributed as dist
from torch import nn
from torch.utils.checkpoint import checkpoint
from torch_common import show, side_stream

CLASSES, STEPS = 10, 4


def network():
    return nn.Sequential(
        nn.Conv2d(3, 16, 3),
        nn.BatchNorm2d(16),
        nn.ReLU(inplace=True),
        nn.Conv2d(16, 16, 3, groups=4),
        nn.GroupNorm(4, 16),
        nn.MaxPool2d(2),
        nn.Flatten(),
        nn.Linear(16 * 6 * 6, CLASSES),
    ).cuda()


def batches():
    """Loads one batch ahead of the one in use."""
    seeded = torch.Generator().manual_seed(1)
    data = torch.utils.data.TensorDataset(
        torch.randn(8 * STEPS, 3, 16, 16, generator=seeded),
        torch.randint(CLASSES, (8 * STEPS,), generator=seeded),
    )
    main, loading, ready = torch.cuda.current_stream(), torch.cuda.Stream(), None
    for images, labels in torch.utils.data.DataLoader(data, 8, pin_memory=True):
        with torch.cuda.stream(loading):
            images = images.cuda(non_blocking=True)
            images = (images - images.mean(dim=(0, 2, 3), keepdim=True)).flip(3)
            loaded = images, labels.cuda(non_blocking=True), loading.record_event()
        if ready:
            main.wait_event(ready[2])
            ready[0].record_stream(main)
            ready[1].record_stream(main)
            yield ready[:2]
        ready = loaded


def train(model, optimizer, forward=None, dtype=None, after_step=lambda: None):
    scaler = torch.amp.GradScaler(enabled=dtype == torch.float16)
    main, logging, log = torch.cuda.current_stream(), torch.cuda.Stream(), []
    for images, labels in batches():
        optimizer.zero_grad()
        with torch.autocast("cuda", dtype, enabled=dtype is not None):
            scores = (forward or model)(images)
            loss = nn.functional.cross_entropy(scores, labels)
        logging.wait_stream(main)
        with torch.cuda.stream(logging):
            kept = scores.detach().float()
            log.append(torch.stack([kept.t().amax(dim=0).sum(), kept.sort().values.std()]))
        scores.record_stream(logging)
        scaler.scale(loss).backward()
        scaler.unscale_(optimizer)
        nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        scaler.step(optimizer)
        scaler.update()
        after_step()
    main.wait_stream(logging)
    return torch.cat(log)


def with_optimizer(kind, **options):
    model = network()
    return train(model, kind(model.parameters(), **options))


def with_sgd(model, **options):
    return train(model, torch.optim.SGD(model.parameters(), 0.01, momentum=0.9), **options)


def in_own_pool():
    pool = torch.cuda.MemPool()
    with torch.cuda.use_mem_pool(pool):
        model = network()
    return with_sgd(model).clone()


def on_threads():
    """Each thread trains a model of its own, on a stream of its own."""

    def work(model, stream):
        with torch.cuda.stream(stream):
            with_sgd(model)

    models = [network() for _ in range(3)]
    threads = [threading.Thread(target=work, args=(model, side_stream())) for model in models]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    torch.cuda.synchronize()
    return torch.cat([model[0].bias for model in models])


show("rmsprop", with_optimizer(torch.optim.RMSprop))
show("adagrad", with_optimizer(torch.optim.Adagrad, foreach=False))
show("nadam", with_optimizer(torch.optim.NAdam))
show("fused adamw", with_optimizer(torch.optim.AdamW, fused=True))
show("half", with_sgd(network().to(memory_format=torch.channels_last), dtype=torch.float16))
show("bfloat", with_sgd(network(), dtype=torch.bfloat16))
saved = network()
show("checkpoint", with_sgd(saved, forward=lambda x: checkpoint(saved, x, use_reentrant=False)))
show("empty cache", with_sgd(network(), after_step=torch.cuda.empty_cache))
show("own pool", in_own_pool())
show("threads", on_threads())
dist.init_process_group("nccl", store=dist.HashStore(), rank=0, world_size=1)
show("data parallel", with_sgd(nn.parallel.DistributedDataParallel(network())))
dist.destroy_process_group()
