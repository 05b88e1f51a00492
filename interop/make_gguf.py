#!/usr/bin/env python3
"""Writes a 468 KB llama model with random weights. Usage: make_gguf.py OUT.gguf [--endless]

One byte of prompt is one token. The output layer favours a-z and space, so each
generated token is one valid character. It favours the end token too, unless the
model is to be endless, for a server that has no ignore_eos.
"""

import sys

import gguf
import numpy as np
from numpy.typing import NDArray

WIDTH, FEED_FORWARD, HEADS, LAYERS, CONTEXT = 64, 128, 2, 2, 32768
BOS, EOS = 256, 258
TEMPLATE = (
    "{% for m in messages %}{{ '<|im_start|>' + m['role'] + '\\n' + m['content'] + '<|im_end|>\\n' }}{% endfor %}"
    "{% if add_generation_prompt %}{{ '<|im_start|>assistant\\n' }}{% endif %}"
)
RANDOM = np.random.default_rng(0)


def byte_tokens() -> list[str]:
    """Returns GPT-2's character for each byte."""
    printable = [*range(33, 127), *range(161, 173), *range(174, 256)]
    others = [b for b in range(256) if b not in printable]
    return [chr(b) if b in printable else chr(256 + others.index(b)) for b in range(256)]


def weights(rows: int, columns: int, scale: float = 0.02) -> NDArray[np.float32]:
    return (RANDOM.standard_normal((rows, columns)) * scale).astype(np.float32)


def add_tokenizer(writer: gguf.GGUFWriter) -> int:
    """Adds the vocabulary and returns its size."""
    single = byte_tokens()
    merge = single[0xFE:]  # llama.cpp wants one merge; these bytes never occur in UTF-8
    tokens = [*single, "<|endoftext|>", "<|im_start|>", "<|im_end|>", "".join(merge)]
    writer.add_vocab_size(len(tokens))
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("gpt-2")
    writer.add_token_list(tokens)
    writer.add_token_types([1] * 256 + [3] * 3 + [1])
    writer.add_token_merges([" ".join(merge)])
    writer.add_bos_token_id(BOS)
    writer.add_eos_token_id(EOS)
    writer.add_add_bos_token(False)
    writer.add_chat_template(TEMPLATE)
    return len(tokens)


def add_tensors(writer: gguf.GGUFWriter, vocabulary: int, endless: bool) -> None:
    ones = np.ones(WIDTH, np.float32)
    embedding, output = weights(vocabulary, WIDTH, 0.5), weights(vocabulary, WIDTH, 0.1)
    embedding[:, 0] = 4  # a constant dimension, which acts as an output bias
    output[:, 0] = -4
    output[[32, *range(97, 123)], 0] = 1
    if not endless:
        output[EOS, 0] = 1
    writer.add_tensor("token_embd.weight", embedding)
    writer.add_tensor("output_norm.weight", ones)
    writer.add_tensor("output.weight", output)
    for layer in range(LAYERS):
        tensors = {"attn_norm": ones, "ffn_norm": ones}
        tensors |= {f"attn_{name}": weights(WIDTH, WIDTH) for name in ("q", "k", "v", "output")}
        tensors |= {f"ffn_{name}": weights(FEED_FORWARD, WIDTH) for name in ("gate", "up")}
        tensors["ffn_down"] = weights(WIDTH, FEED_FORWARD)
        for name, tensor in tensors.items():
            writer.add_tensor(f"blk.{layer}.{name}.weight", tensor)


def main(path: str, endless: bool) -> None:
    writer = gguf.GGUFWriter(path, "llama")
    writer.add_name("tiny-random")
    writer.add_context_length(CONTEXT)
    writer.add_embedding_length(WIDTH)
    writer.add_block_count(LAYERS)
    writer.add_feed_forward_length(FEED_FORWARD)
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(HEADS)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_dimension_count(WIDTH // HEADS)
    writer.add_file_type(0)
    add_tensors(writer, add_tokenizer(writer), endless)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


if __name__ == "__main__":
    main(sys.argv[1], endless="--endless" in sys.argv[2:])
