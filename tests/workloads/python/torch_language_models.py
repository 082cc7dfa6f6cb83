"""One language model trains on a stream while two threads generate with another, on theirs."""

import threading

import torch
import transformers
from torch_common import side_stream

WORDS = 128

trained = transformers.GPT2LMHeadModel(
    transformers.GPT2Config(vocab_size=WORDS, n_embd=64, n_layer=2, n_head=2)
).cuda()
trained.gradient_checkpointing_enable()
optimizer = torch.optim.AdamW(trained.parameters())
served = transformers.LlamaForCausalLM(
    transformers.LlamaConfig(
        vocab_size=WORDS,
        hidden_size=128,
        intermediate_size=256,
        num_hidden_layers=2,
        num_attention_heads=2,
    )
).to("cuda", torch.bfloat16)
tokens = torch.randint(WORDS, (4, 32)).cuda()
answers = {}


def serve(length, stream):
    with torch.cuda.stream(stream):
        prompt = tokens[:, :length]
        answers[length] = served.generate(prompt, min_new_tokens=6, max_new_tokens=6).shape


threads = [threading.Thread(target=serve, args=(length, side_stream())) for length in (8, 20)]
for thread in threads:
    thread.start()
with torch.cuda.stream(side_stream()):
    for _ in range(3):
        optimizer.zero_grad()
        with torch.autocast("cuda", torch.bfloat16):
            trained(tokens, labels=tokens).loss.backward()
        optimizer.step()
for thread in threads:
    thread.join()
torch.cuda.synchronize()
print(sorted(answers.items()))
