"""Sentence embeddings from all-MiniLM-L6-v2, as sentence-transformers makes them, cached by text."""

import hashlib
import sqlite3
from collections.abc import Callable, Sequence
from contextlib import closing
from functools import cache

import numpy as np
from numpy.typing import NDArray

from benchlib.records.errors import HarnessError
from benchlib.sandbox.folders import cache_folder

MODEL = "Xenova/all-MiniLM-L6-v2"
WEIGHTS_SHA256 = "759c3cd2b7fe7e93933ad23c4c9181b7396442a2ed746ec7c1d46192c469c46e"
"""The filter's thresholds hold for these weights alone."""
TOKENS, WIDTH = 256, 384

Vectors = NDArray[np.float32]


def embed(texts: Sequence[str]) -> Vectors:
    """A row of length 1 for each text."""
    file = cache_folder("embeddings") / f"{WEIGHTS_SHA256[:16]}-{TOKENS}.sqlite"
    vectors = np.empty((len(texts), WIDTH), np.float32)
    with closing(sqlite3.connect(file, timeout=600, isolation_level=None)) as store:
        store.execute("pragma synchronous = off")  # a commit for each text must not wait for the disk
        store.execute("create table if not exists vectors (text blob primary key, vector blob)")
        for row, text in enumerate(texts):
            key = hashlib.sha256(text.encode()).digest()
            if known := store.execute("select vector from vectors where text = ?", [key]).fetchone():
                vectors[row] = np.frombuffer(known[0], np.float32)
            else:
                vectors[row] = _encoder()(text)
                store.execute("insert or ignore into vectors values (?, ?)", [key, vectors[row].tobytes()])
    return vectors


@cache
def _encoder() -> Callable[[str], Vectors]:
    try:
        import onnxruntime
        from tokenizers import Tokenizer, Truncation
    except ImportError as error:
        raise HarnessError("a model judge needs the extra `discovery`: see `benchlib doctor`") from error
    weights = _download("onnx/model.onnx")
    with open(weights, "rb") as stream:  # noqa: PTH123
        if hashlib.file_digest(stream, "sha256").hexdigest() != WEIGHTS_SHA256:
            raise HarnessError(f"{weights}: these are not the weights of {MODEL} that benchlib knows")
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    session = onnxruntime.InferenceSession(weights, options, providers=["CPUExecutionProvider"])
    tokenizer = Tokenizer.from_file(_download("tokenizer.json")).compile()

    def encode(text: str) -> Vectors:
        """One text at a time: nothing is padded, and no vector depends on its neighbours in a batch."""
        ids = np.array([tokenizer.encode(text, padding=None, truncation=Truncation(TOKENS)).ids], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vectors = session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.linalg.norm(mean)

    return encode


def _download(name: str) -> str:
    from huggingface_hub import hf_hub_download, try_to_load_from_cache

    if isinstance(known := try_to_load_from_cache(MODEL, name), str):
        return known
    try:
        return str(hf_hub_download(MODEL, name))
    except Exception as error:  # its HTTP client's errors share no base with its own
        raise HarnessError(f"{name} of {MODEL} could not be downloaded: {error}") from error
