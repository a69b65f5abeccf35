"""What people would run in Unmask's place. Each is given every core."""

import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import torch
import transformers
from onnxruntime.quantization import quantize_dynamic

from unmask.encoders.backend import Floats
from unmask.encoders.cpus import usable_cpus

Peer = Callable[[Sequence[str]], Floats]

TOXIC_BERT = "unitary/toxic-bert"
_BATCH_ROWS = 32
_INPUTS = ["input_ids", "attention_mask"]


def _loaded(name: str, kind: Any, **options: Any) -> tuple[Any, Any]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    torch.set_num_threads(usable_cpus())
    return transformers.AutoTokenizer.from_pretrained(name), kind.from_pretrained(name, dtype=torch.float32, **options).eval()


def _in_sorted_batches(tokenizer: Any, logits_of: Callable[[Any], Any]) -> Peer:
    def scores(posts: Sequence[str]) -> Floats:
        rows = tokenizer(list(posts), truncation=True)["input_ids"]
        order = np.argsort([len(row) for row in rows])
        batches = ([rows[index] for index in order[start : start + _BATCH_ROWS]] for start in range(0, len(rows), _BATCH_ROWS))
        with torch.inference_mode():
            logits = np.concatenate([logits_of(tokenizer.pad({"input_ids": batch}, return_tensors="pt")) for batch in batches])
        return np.asarray(1 / (1 + np.exp(-logits[np.argsort(order)])))

    return scores


def toxic_bert() -> Peer:
    """As Detoxify runs it, in float32, and with its batches sorted by length."""
    tokenizer, model = _loaded(TOXIC_BERT, transformers.AutoModelForSequenceClassification)
    return _in_sorted_batches(tokenizer, lambda inputs: model(**inputs).logits.numpy())


def toxic_bert_int8() -> Peer:
    """Exported and quantised with the stock tools."""
    tokenizer, model = _loaded(TOXIC_BERT, transformers.AutoModelForSequenceClassification, attn_implementation="eager")
    example = tokenizer(["a post", "a rather longer post"], padding=True, return_tensors="pt")
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = usable_cpus()
    with tempfile.TemporaryDirectory() as folder:
        exported, quantised = Path(folder, "float.onnx"), Path(folder, "int8.onnx")
        axes = {name: {0: "rows", 1: "tokens"} for name in _INPUTS}
        inputs = tuple(example[name] for name in _INPUTS)
        torch.onnx.export(model, inputs, exported, input_names=_INPUTS, dynamic_axes=axes, dynamo=False)
        quantize_dynamic(exported, quantised)
        session = onnxruntime.InferenceSession(quantised, options)
    return _in_sorted_batches(tokenizer, lambda inputs: session.run(None, {name: inputs[name].numpy() for name in _INPUTS})[0])


def naive_published_recipe() -> Peer:
    """A BERT-base encoder, padded to 128 tokens, one post a call. Its speed does not depend on its training."""
    tokenizer, model = _loaded("google-bert/bert-base-uncased", transformers.AutoModel)

    @torch.inference_mode()
    def embedding(post: str) -> Any:
        inputs = tokenizer(post, padding="max_length", truncation=True, max_length=128, return_tensors="pt")
        return model(**inputs).last_hidden_state[0, 0].numpy()

    return lambda posts: np.stack([embedding(post) for post in posts])
