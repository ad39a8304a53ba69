"""Readers for conversations that were saved as files.

`sources.py` opens a file, a zip, a folder or standard input, and gives each file to one of two readers:

- `histories.py` streams a chat product's export or log, with one module for each product: `chatgpt.py`,
  `claude_ai.py`, `claude_code.py` and `codex.py`. They collect their messages with `builder.py`.
- `files.py` reads any other file whole, as JSON (`json_messages.py`) or as a typed transcript (`transcript.py`).

`dates.py` dates the messages and the files. `spool.py` keeps what was read until it is queued, and `estimate.py` works
out what extracting it would cost.
"""
