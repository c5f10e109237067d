"""This module turns a Llama-shaped model from safetensors into 8-bit GGUF, tensor by tensor.

A wrong tokenizer or position encoding gives a model that runs and talks nonsense, so anything
but the form that was tried is refused.
"""

import json
import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

import gguf
import numpy as np
from numpy.typing import NDArray

from oceancode import Json

_Q8 = gguf.GGMLQuantizationType.Q8_0
_STORED_AS = {"BF16": "<u2", "F16": "<f2", "F32": "<f4"}


def obstacle(config: Json, tokenizer: Json) -> str | None:
    """Return the reason why the model cannot be converted, or None if it can."""
    if config.get("architectures") != ["LlamaForCausalLM"]:
        return "it does not have the Llama architecture"
    unusual = ("rope_scaling", "quantization_config", "attention_bias", "mlp_bias")
    if feature := next(filter(config.get, unusual), None):
        return f"it uses {feature}"
    width, heads = config["hidden_size"], config["num_attention_heads"]
    if (
        config.get("head_dim", width // heads) != width // heads
        or config.get("hidden_act") != "silu"
        or "rope_theta" not in config
        or width % 32
        or config["intermediate_size"] % 32
    ):
        return "its layers have an unusual shape"
    match tokenizer:
        case {
            "normalizer": None,
            "post_processor": None,
            "pre_tokenizer": {
                "pretokenizers": [
                    {"type": "Digits", "individual_digits": True},
                    {"type": "ByteLevel", "use_regex": True, "add_prefix_space": False},
                ]
            },
            "model": {"type": "BPE", "vocab": vocabulary},
        } if len(vocabulary) == config["vocab_size"]:
            return None
    return "its tokenizer is not of SmolLM2's kind"


def to_gguf(
    folder: Path, files: Sequence[Path], output: Path, progress: Callable[[int, int], None]
) -> None:
    config = json.loads((folder / "config.json").read_bytes())
    heads = config["num_attention_heads"]
    shared_heads = config.get("num_key_value_heads", heads)
    writer = gguf.GGUFWriter(output, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(heads)
    writer.add_head_count_kv(shared_heads)
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    _add_tokenizer(writer, folder)

    tensors = [tensor for file in files for tensor in _tensors(file)]
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    for tensor in tensors:
        if (name := names.get_name(tensor.name, (".weight",))) is None:
            raise ValueError(f"unknown tensor {tensor.name}")
        kind = _Q8 if len(tensor.shape) == 2 else gguf.GGMLQuantizationType.F32
        size = int(np.prod(gguf.quant_shape_to_byte_shape(tensor.shape, kind)))
        writer.add_tensor_info(name, tensor.shape, np.dtype("<f4"), size, raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_ti_data_to_file()
    for done, tensor in enumerate(tensors, 1):
        values = tensor.load()
        if tensor.name.endswith(("q_proj.weight", "k_proj.weight")):
            values = _interleaved(values, heads if "q_proj" in tensor.name else shared_heads)
        writer.write_tensor_data(gguf.quantize(values, _Q8) if values.ndim == 2 else values)
        progress(done, len(tensors))
    writer.close()
    with output.open("rb") as written:
        os.fsync(written.fileno())


@dataclass
class _Tensor:
    name: str
    shape: tuple[int, ...]
    dtype: str
    file: Path
    offset: int

    def load(self) -> NDArray[np.float32]:
        count = int(np.prod(self.shape))
        stored = np.fromfile(self.file, _STORED_AS[self.dtype], count, offset=self.offset)
        if self.dtype == "BF16":
            # NumPy has no bfloat16, which is the upper half of a float32.
            stored = (stored.astype(np.uint32) << 16).view(np.float32)
        return stored.astype(np.float32, copy=False).reshape(self.shape)


def _tensors(path: Path) -> Iterator[_Tensor]:
    with path.open("rb") as file:
        header = json.loads(file.read(int.from_bytes(file.read(8), "little")))
        start = file.tell()
    header.pop("__metadata__", None)
    for name, entry in header.items():
        offset = start + entry["data_offsets"][0]
        yield _Tensor(name, tuple(entry["shape"]), entry["dtype"], path, offset)


def _interleaved(weights: NDArray[np.float32], heads: int) -> NDArray[np.float32]:
    """Transformers rotates a head's first half against its second; llama.cpp rotates neighbours."""
    halves = weights.reshape(heads, 2, -1, weights.shape[-1])
    return np.stack([halves[:, 0], halves[:, 1]], axis=2).reshape(weights.shape)


def _add_tokenizer(writer: gguf.GGUFWriter, folder: Path) -> None:
    tokenizer = json.loads((folder / "tokenizer.json").read_bytes())
    ids = tokenizer["model"]["vocab"]
    tokens = sorted(ids, key=ids.get)
    special = {token["content"] for token in tokenizer["added_tokens"] if token["special"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    vocabulary = gguf.SpecialVocab(folder, load_merges=True)
    vocabulary.add_special_token["bos"] = False
    vocabulary.add_to_gguf(writer)
