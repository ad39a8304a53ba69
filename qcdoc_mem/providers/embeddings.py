"""The embedding model, which turns texts into vectors for search by meaning.

It may be fastembed on this machine, any provider that LangChain's `init_embeddings` knows, or the host's own LangChain
embeddings object.
"""

import logging
import os
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from qcdoc_mem.concurrency import forks
from qcdoc_mem.config.plugins import missing_extra_message
from qcdoc_mem.settings import EmbeddingSettings
from qcdoc_mem.text.words import one_line, shorten

logger = logging.getLogger("qcdoc_mem")

KEY_VARIABLE = "QCDOC_MEM_EMBEDDINGS_API_KEY"
_DEFAULT_LOCAL_MODEL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
_EXTRA_LOCAL_MODELS = {"Xenova/all-MiniLM-L6-v2": 384, "Xenova/all-MiniLM-L12-v2": 384}
"""Models that fastembed does not list but can run with mean pooling, and their dimensions."""
_TIMEOUT_SECONDS = 20
_PAUSE_AFTER_FAILURE_SECONDS = 30
_PROBE_TEXT = "status"
"""A text that any working model accepts."""
_SHORT_TEXT_CHARS = 200
"""A text of this length is not too long for any model, so one that is refused is not shortened further."""
_BAD_INPUT_STATUSES = (400, 413, 422)
_LLAMA_CPP_TOO_LONG_STATUS = 500
_MAX_ERROR_CHARS = 300
_UNUSABLE = "search is by keywords alone, because the embedder cannot be used"


class EmbedderError(Exception):
    """The embedder cannot be used at the moment. The message contains no API key."""


@dataclass(frozen=True, slots=True)
class _Failure:
    """The last call's failure. Until `retry_at` on the monotonic clock, calls repeat its message without trying."""

    retry_at: float
    message: str


class Embedder:
    """Embeds texts with the configured model, which the first call loads.

    After a failure the model is not called for a while, so that searches stay quick and fall back to keywords.

    Args:
        configured: `EmbeddingSettings`, or the host's own LangChain embeddings object.
    """

    def __init__(self, configured: Any) -> None:
        self._settings: EmbeddingSettings | None = None
        self._client: Any = None
        if isinstance(configured, EmbeddingSettings):
            self._settings = configured
            self._provider = configured.provider or _default_provider(configured)
            self._model = configured.model or _default_model(self._provider)
        else:
            self._client = configured
            self._provider = type(configured).__name__
            self._model = _describe_host_model(configured)
        self.name = ":".join(part for part in (self._provider, self._model) if part)
        """Identifies the model. Vectors are stored under this name, so that two models' are never compared."""
        self._is_local = self._settings is not None and self._provider == "fastembed"
        self._load_lock = threading.Lock()
        self._failure: _Failure | None = None
        self._has_worked = False
        self._refused_count = 0
        self._missing_extra: str | None = None
        if self._is_local and not find_spec("fastembed"):
            self._missing_extra = f"it {missing_extra_message('semantic')}"
            logger.warning("Search is by keyword only, because the embedder cannot be used: %s", self._missing_extra)

    def find_problem(self) -> str | None:
        """Return what is wrong with the embedder, or None. Unless the last call worked, this makes a test call."""
        if self._missing_extra:
            return f"{_UNUSABLE}: {self._missing_extra}"
        if self._settings and not self._model:
            return f"{_UNUSABLE}: embeddings.model is not set"
        if not self._has_worked or self._failure:
            try:
                self.embed([_PROBE_TEXT], as_queries=True)
            except EmbedderError as error:
                return f"{_UNUSABLE}: {error}"
        if self._refused_count:
            return f"the embedder refused {self._refused_count} texts, which only keywords will find"
        return None

    def embed(self, texts: Sequence[str], *, as_queries: bool) -> Sequence[Sequence[float]]:
        """Return one vector for each text.

        A text that the model refuses is shortened until it is accepted. If it never is, its vector is all zeros.

        Args:
            texts: The texts to embed.
            as_queries: Whether they are search queries rather than stored texts. Some models embed the two differently.

        Raises:
            EmbedderError: The model cannot be used, or failed a short while ago.
        """
        if self._missing_extra:
            raise EmbedderError(self._missing_extra)
        failure = self._failure
        if failure and time.monotonic() < failure.retry_at:
            raise EmbedderError(failure.message)
        try:
            vectors = self._call_model(texts, as_queries=as_queries)
        except Exception as error:  # Each provider's package raises its own kinds.
            if _is_about_the_input(error, texts):
                return self._embed_after_refusal(texts, as_queries=as_queries)
            message = self._describe_error(error)
            self._failure = _Failure(time.monotonic() + _PAUSE_AFTER_FAILURE_SECONDS, message)
            raise EmbedderError(message) from error
        self._failure = None
        self._has_worked = True
        return vectors

    def _embed_after_refusal(self, texts: Sequence[str], *, as_queries: bool) -> Sequence[Sequence[float]]:
        """Find the refused text by halving the list, and then halve that text."""
        # If even the probe is refused, the fault is not in these texts, and this raises.
        probe_vector = self.embed([_PROBE_TEXT], as_queries=as_queries)[0]
        if len(texts) > 1:
            middle = len(texts) // 2
            first_half = self.embed(texts[:middle], as_queries=as_queries)
            second_half = self.embed(texts[middle:], as_queries=as_queries)
            return [*first_half, *second_half]
        text = texts[0]
        if len(text) > _SHORT_TEXT_CHARS:
            return self.embed([shorten(text, len(text) // 2)], as_queries=as_queries)
        if not as_queries:
            self._refused_count += 1
        return [[0.0] * len(probe_vector)]

    def _call_model(self, texts: Sequence[str], *, as_queries: bool) -> Sequence[Sequence[float]]:
        with self._load_lock:
            if not self._client:
                self._client = self._load_client()
        if self._is_local and as_queries:
            vectors = list(self._client.query_embed(list(texts)))
        elif self._is_local:
            vectors = list(self._client.passage_embed(list(texts)))
        elif as_queries and len(texts) == 1:
            vectors = [self._client.embed_query(texts[0])]
        else:
            vectors = self._client.embed_documents(list(texts))
        sizes = {len(vector) for vector in vectors} - {0}
        if len(vectors) != len(texts) or len(sizes) != 1:
            raise ValueError("it did not return one vector for each text")
        return vectors

    def _load_client(self) -> Any:
        if self._provider == "fastembed":
            return _load_fastembed(self._model)
        with forks.importing():
            from langchain.embeddings import init_embeddings

        options = self._client_options()
        with forks.importing():  # This imports the provider's package.
            return init_embeddings(self._model, provider=self._provider, **options)

    def _client_options(self) -> dict[str, Any]:
        base_url = self._settings.base_url if self._settings else None
        key = os.environ.get(KEY_VARIABLE)
        options: dict[str, Any] = {"base_url": base_url}
        if self._provider == "ollama":
            options["client_kwargs"] = {"timeout": _TIMEOUT_SECONDS}
        elif self._provider in ("openai", "azure_openai"):
            # OpenAI's client insists on a key, even for another server.
            placeholder_key = "none" if base_url else base_url
            options["api_key"] = key or os.environ.get("OPENAI_API_KEY") or placeholder_key
            # The length check would download a tokenizer, and send token ids that only OpenAI understands.
            options |= {"check_embedding_ctx_length": False, "timeout": _TIMEOUT_SECONDS, "max_retries": 0}
        else:
            options["api_key"] = key
        return {name: value for name, value in options.items() if value is not None}

    def _describe_error(self, error: Exception) -> str:
        """Describe a failure, in words that `status` may show to every user."""
        if self._client:
            # A call failed, and its message may repeat one user's text.
            status = getattr(error, "status_code", None)
            return f"{type(error).__name__} {status or ''}".strip()
        description = one_line(f"{type(error).__name__}: {error}")
        key = os.environ.get(KEY_VARIABLE)
        if key:
            description = description.replace(key, "[redacted]")
        return description[:_MAX_ERROR_CHARS].strip()


def _default_provider(settings: EmbeddingSettings) -> str:
    """A `base_url` with no provider means an OpenAI-compatible server. With neither, the model runs on this machine."""
    return "openai" if settings.base_url else "fastembed"


def _default_model(provider: str) -> str:
    return _DEFAULT_LOCAL_MODEL if provider == "fastembed" else ""


def _describe_host_model(embeddings: Any) -> str:
    """Return whatever a host's embeddings object says about its model and its size."""
    details = []
    for attribute in ("model", "model_name", "size", "dimensions"):
        value = getattr(embeddings, attribute, None)
        if isinstance(value, str | int):
            details.append(str(value))
    return " ".join(details)


def _is_about_the_input(error: Exception, texts: Sequence[str]) -> bool:
    """Tell whether a call may have failed because of one of its texts, rather than a fault in the model."""
    if list(texts) == [_PROBE_TEXT]:
        return False
    status = getattr(error, "status_code", None)
    if status == _LLAMA_CPP_TOO_LONG_STATUS:
        return any(len(text) > _SHORT_TEXT_CHARS for text in texts)
    return status in _BAD_INPUT_STATUSES


def _load_fastembed(model: str) -> Any:
    """Load a local model. Fastembed downloads it into the cache folder if it is not there yet."""
    with forks.importing():
        from fastembed import TextEmbedding
        from fastembed.common.model_description import ModelSource, PoolingType

    if model in _EXTRA_LOCAL_MODELS:
        with suppress(ValueError):  # It has been added before.
            TextEmbedding.add_custom_model(
                model, PoolingType.MEAN, True, ModelSource(hf=model), _EXTRA_LOCAL_MODELS[model]
            )
    default_folder = Path(os.environ.get("XDG_CACHE_HOME") or "~/.cache").expanduser() / "qcdoc-mem" / "models"
    return TextEmbedding(model, cache_dir=os.environ.get("FASTEMBED_CACHE_PATH") or str(default_folder))
