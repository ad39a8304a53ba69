"""A mock embedding endpoint, on loopback."""

from tests.support.common import ScriptedModel

TOPICS = [("vegan", "steak", "dinner"), ("bicycle", "commute"), ("oboe", "music")]


class EmbeddingServer(ScriptedModel):
    """A mock of OpenAI's and Ollama's endpoints. A text's vector shows which topics it mentions."""

    padding = 0

    def answer(self, path, request):
        if self.status != 200:
            return self.status, {"error": {"message": f"cannot embed {request['input']}"}}
        if any(len(text) > 1_000 or "poison" in text for text in request["input"]):
            return 413, {"error": {"message": "too large"}}
        vectors = [self.vector_for(text) for text in request["input"]]
        data = [{"index": index, "embedding": vector} for index, vector in enumerate(vectors)]
        return 200, {"embeddings": vectors} if path == "/api/embed" else {"data": data}

    def vector_for(self, text):
        vector = []
        for topic in TOPICS:
            vector.append(1.0 if any(word in text for word in topic) else 0.0)
        vector.append(0.1)
        return vector + [0.0] * self.padding

    def texts(self):
        """Return every text that was sent, in alphabetical order, apart from the probes of `status`."""
        texts = []
        for request in self.requests:
            texts += request["input"]
        return sorted(text for text in texts if text != "status")
