"""The outside services that memory uses: the chat model, the embedding model and the tokenizer.

Its main modules are:

    model.py         what extraction asks of a model, and how a call can fail
    chat.py          that model, on LangChain, which the remaining modules support
    embeddings.py    the embedding model
    tokens.py        counting tokens
"""
