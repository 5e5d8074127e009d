"""Local ONNX models, for the `embed` extra: one that embeds, and a cross-encoder that reranks.

Which model is the user's own choice, in the environment, and never a shared wiki's. Each is a folder or
a name on the Hugging Face hub, and has a `tokenizer.json` and an ONNX file.
"""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

from wikitrace.errors import WikiError

try:
    import numpy as np
    import onnxruntime
    from tokenizers import Tokenizer, Truncation
except ImportError as error:
    raise WikiError(
        f"Search by meaning needs {error.name}. Run `pip install 'wikitrace[embed]'`, "
        "or turn off `recall.embed` and `recall.rerank` in wikitrace.yaml."
    ) from error

EMBED = ("WIKITRACE_EMBED_MODEL", "Xenova/all-MiniLM-L6-v2")
RERANK = ("WIKITRACE_RERANK_MODEL", "Xenova/ms-marco-MiniLM-L-6-v2")

_FILES = ("onnx/model_quantized.onnx", "onnx/model.onnx", "model_quantized.onnx", "model.onnx")
_TOKENS = 256


class Model:
    """One model. Texts go in singly: quantizing makes a result depend on the rest of its batch."""

    def __init__(self, name: str, variable: str) -> None:
        self.name = name
        try:
            self._tokenizer = Tokenizer.from_file(_file(name, ["tokenizer.json"])).compile()
            self._net = onnxruntime.InferenceSession(
                _file(name, _FILES), _options(), ["CPUExecutionProvider"]
            )
        except Exception as error:  # both libraries raise bare exceptions
            raise WikiError(
                f"Cannot load the model {name}: {error}. Set {variable} to a folder or hub model "
                "that has tokenizer.json and model.onnx."
            ) from error

    def _run(self, *texts: str) -> Any:
        cut = [text[: _TOKENS * 8].encode(errors="replace").decode() for text in texts]
        found = self._tokenizer.encode(
            cut if cut[1:] else cut[0], padding=None, truncation=Truncation(_TOKENS)
        )
        given = {
            "input_ids": found.ids,
            "attention_mask": found.attention_mask,
            "token_type_ids": found.type_ids,
        }
        return self._net.run(
            None, {i.name: np.array([given[i.name]], "int64") for i in self._net.get_inputs()}
        )[0][0]

    def embed(self, texts: Sequence[str]) -> Any:
        """Return a unit vector for each text, by mean pooling."""
        vectors = np.array([np.atleast_2d(self._run(text)).mean(0) for text in texts])
        return vectors / (np.linalg.norm(vectors, axis=1, keepdims=True) + 1e-9)

    def relevance(self, query: str, texts: Sequence[str]) -> list[float]:
        return [float(self._run(query, text).flat[-1]) for text in texts]


def _options() -> Any:
    options = onnxruntime.SessionOptions()
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return options


def _file(model: str, names: Sequence[str]) -> str:
    if found := next(_copies(model, names), None):
        return found
    raise FileNotFoundError(f"found no {' or '.join(names)}")


def _copies(model: str, names: Sequence[str]) -> Iterator[str]:
    """Yield the paths of a model's files. The hub is asked only for one that is not here yet."""
    if (folder := Path(model).expanduser()).is_dir():
        yield from (str(folder / name) for name in names if (folder / name).is_file())
        return
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import EntryNotFoundError

    for offline in (True, False):
        for name in names:
            with suppress(EntryNotFoundError):
                yield hf_hub_download(model, name, local_files_only=offline)


_load = cache(Model)


def embedder() -> Model:
    return _load(os.environ.get(EMBED[0]) or EMBED[1], EMBED[0])


def reranker() -> Model:
    return _load(os.environ.get(RERANK[0]) or RERANK[1], RERANK[0])
