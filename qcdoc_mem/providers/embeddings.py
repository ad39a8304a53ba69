"""The embedding model: fastembed on this machine, any provider of `init_embeddings`, or a LangChain object."""

import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qcdoc_mem.concurrency import forks
from qcdoc_mem.config.plugins import missing_extra_message
from qcdoc_mem.settings import EmbeddingSettings
from qcdoc_mem.text.words import one_line, shorten

KEY_VARIABLE = "QCDOC_MEM_EMBEDDINGS_API_KEY"
logger = logging.getLogger("qcdoc_mem")

_DEFAULT_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_NOT_IN_THE_CATALOGUE = {"Xenova/all-MiniLM-L6-v2": 384, "Xenova/all-MiniLM-L12-v2": 384}
"""Models that fastembed can run by mean pooling, with their dimensions."""
_REST_SECONDS = 30
_PROBE, _SHORTEST_CHARS = "status", 200
_ABOUT_THE_INPUT = (400, 413, 422)
_UNUSABLE = "search is by keywords alone, because the embedder cannot be used"
_TIMEOUT_SECONDS = 20


class EmbedderError(Exception):
    """The embedder cannot be used now. The message holds no API key."""


class Embedder:
    """The model is loaded by the first call. After a failure it is left alone for a while, so searches stay quick."""

    def __init__(self, configured: Any) -> None:
        self._settings = configured if isinstance(configured, EmbeddingSettings) else None
        self._client = None if self._settings else configured
        self._building = threading.Lock()
        self._failure: tuple[float, str] | None = None
        self._has_worked, self._refused = False, 0
        if self._settings:
            self._provider = self._settings.provider or ("openai" if self._settings.base_url else "fastembed")
            self._model = self._settings.model or (_DEFAULT_MODEL if self._provider == "fastembed" else "")
        else:
            self._provider = type(configured).__name__
            details = (getattr(configured, key, None) for key in ("model", "model_name", "size", "dimensions"))
            self._model = " ".join(str(detail) for detail in details if isinstance(detail, str | int))
        self.name = ":".join(filter(None, (self._provider, self._model)))
        lacking = self._settings and self._provider == "fastembed" and not find_spec("fastembed")
        self._missing = f"it {missing_extra_message('semantic')}" if lacking else None
        if self._missing:
            logger.warning("Search is by keyword only, because the embedder cannot be used: %s", self._missing)

    def find_problem(self) -> str | None:
        """Return what is wrong with the set-up, or why the last call failed. If none was made, it makes one."""
        if self._missing:
            return f"{_UNUSABLE}: {self._missing}"
        if self._settings and not self._model:
            return f"{_UNUSABLE}: embeddings.model is not set"
        try:
            if not self._has_worked or self._failure:
                self.embed([_PROBE], as_queries=True)
        except EmbedderError as error:
            return f"{_UNUSABLE}: {error}"
        return f"the embedder refused {self._refused} texts, which only keywords will find" if self._refused else None

    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Sequence[Sequence[float]]:
        """Return one vector for each text. One that is refused is shortened, or gets zeros. Raises EmbedderError."""
        if self._missing:
            raise EmbedderError(self._missing)
        if self._failure and time.monotonic() < self._failure[0]:
            raise EmbedderError(self._failure[1])
        try:
            vectors = self._call(texts, queries=as_queries)
        except Exception as error:  # Each provider's package raises its own kinds.
            status = getattr(error, "status_code", None)
            too_long = status == 500 and max(map(len, texts)) > _SHORTEST_CHARS  # That is llama.cpp's answer.
            if (too_long or status in _ABOUT_THE_INPUT) and list(texts) != [_PROBE]:
                return self._one_by_one(texts, len(self.embed([_PROBE], as_queries=as_queries)[0]), queries=as_queries)
            # A message from a call may repeat one user's text, and status shows this to all.
            cause = f"{type(error).__name__} {status or ''}" if self._client else self._describe(error)
            self._failure = time.monotonic() + _REST_SECONDS, cause.strip()
            raise EmbedderError(self._failure[1]) from error
        self._failure, self._has_worked = None, True
        return vectors

    def _one_by_one(self, texts: Sequence[str], dimensions: int, *, queries: bool) -> Sequence[Sequence[float]]:
        if len(texts) > 1:
            halves = texts[: len(texts) // 2], texts[len(texts) // 2 :]
            return [vector for half in halves for vector in self.embed(half, as_queries=queries)]
        if len(texts[0]) > _SHORTEST_CHARS:
            return self.embed([shorten(texts[0], len(texts[0]) // 2)], as_queries=queries)
        self._refused += not queries
        return [[0.0] * dimensions]

    def _call(self, texts: Sequence[str], *, queries: bool) -> Sequence[Sequence[float]]:
        with self._building:
            self._client = self._client or self._build()
        if self._settings and self._provider == "fastembed":
            vectors = list((self._client.query_embed if queries else self._client.passage_embed)(list(texts)))
        elif queries and len(texts) == 1:
            vectors = [self._client.embed_query(texts[0])]
        else:
            vectors = self._client.embed_documents(list(texts))
        if len(vectors) != len(texts) or len({len(vector) for vector in vectors} - {0}) != 1:
            raise ValueError("it did not return one vector for each text")
        return vectors

    def _build(self) -> Any:
        if self._provider == "fastembed":
            return _local(self._model)
        with forks.importing():
            from langchain.embeddings import init_embeddings

        base_url, key = self._settings and self._settings.base_url, os.environ.get(KEY_VARIABLE)
        options: dict[str, Any] = {"base_url": base_url, "api_key": key}
        if self._provider == "ollama":
            options = {"base_url": base_url, "client_kwargs": {"timeout": _TIMEOUT_SECONDS}}
        elif self._provider in ("openai", "azure_openai"):
            # The length check would download a tokenizer, and send token ids that only OpenAI understands.
            options |= {"check_embedding_ctx_length": False, "timeout": _TIMEOUT_SECONDS, "max_retries": 0}
            options["api_key"] = key or os.environ.get("OPENAI_API_KEY") or (base_url and "none")
        given = {name: value for name, value in options.items() if value is not None}
        with forks.importing():
            return init_embeddings(self._model, provider=self._provider, **given)

    def _describe(self, error: Exception) -> str:
        message, key = one_line(f"{type(error).__name__}: {error}"), os.environ.get(KEY_VARIABLE)
        return (message.replace(key, "[redacted]") if key else message)[:300]


def _local(model: str) -> Any:
    with forks.importing():
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

    if model in _NOT_IN_THE_CATALOGUE:
        with suppress(ValueError):  # It has been added before.
            TextEmbedding.add_custom_model(
                model, PoolingType.MEAN, True, ModelSource(hf=model), _NOT_IN_THE_CATALOGUE[model]
            )
    usual = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "qcdoc-mem" / "models"
    return TextEmbedding(model, cache_dir=os.environ.get("FASTEMBED_CACHE_PATH") or str(usual))
