"""Download a SmolLM2 instruct model and write it as an 8-bit GGUF file: `python to_gguf.py MODEL FILE`."""

import json
import sys
from pathlib import Path

import gguf
import ml_dtypes  # noqa: F401 - teaches numpy bfloat16.
import numpy as np
from huggingface_hub import hf_hub_download
from safetensors.numpy import load_file

EIGHT_BITS = gguf.GGMLQuantizationType.Q8_0


def write_metadata(writer, config, folder):
    """Write the model's sizes and its tokenizer."""
    sizes = {
        writer.add_context_length: "max_position_embeddings",
        writer.add_embedding_length: "hidden_size",
        writer.add_feed_forward_length: "intermediate_size",
        writer.add_block_count: "num_hidden_layers",
        writer.add_head_count: "num_attention_heads",
        writer.add_head_count_kv: "num_key_value_heads",
        writer.add_layer_norm_rms_eps: "rms_norm_eps",
        writer.add_rope_freq_base: "rope_theta",
    }
    for add, key in sizes.items():
        add(config[key])
    tokenizer = json.loads((folder / "tokenizer.json").read_text("utf-8"))
    control_ids = {token["id"] for token in tokenizer["added_tokens"]}
    vocabulary = sorted((number, text) for text, number in tokenizer["model"]["vocab"].items())
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list([text for _, text in vocabulary])
    token_types = []
    for number, _ in vocabulary:
        token_types.append(gguf.TokenType.CONTROL if number in control_ids else gguf.TokenType.NORMAL)
    writer.add_token_types(token_types)
    gguf.SpecialVocab(folder, load_merges=True).add_to_gguf(writer)


def interleave_rotary_halves(weights, heads):
    """Reorder the rows. Hugging Face keeps each head's two rotary halves apart, and llama.cpp keeps them in pairs."""
    rows = np.arange(len(weights)).reshape(heads, 2, -1)
    return weights[rows.transpose(0, 2, 1).ravel()]


def main(model, target):
    for name in ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors"):
        folder = Path(hf_hub_download(model, name)).parent
    config = json.loads((folder / "config.json").read_text("utf-8"))
    writer = gguf.GGUFWriter(f"{target}.partial", "llama")
    write_metadata(writer, config, folder)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for name, tensor in load_file(folder / "model.safetensors").items():
        weights = tensor.astype(np.float32)
        if "q_proj" in name:
            weights = interleave_rotary_halves(weights, config["num_attention_heads"])
        elif "k_proj" in name:
            weights = interleave_rotary_halves(weights, config["num_key_value_heads"])
        renamed = names.get_name(name, try_suffixes=[".weight"])
        if weights.ndim == 1:
            writer.add_tensor(renamed, weights)
        else:
            writer.add_tensor(renamed, gguf.quantize(weights, EIGHT_BITS), raw_dtype=EIGHT_BITS)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    Path(f"{target}.partial").replace(target)


if __name__ == "__main__":
    main(*sys.argv[1:])
