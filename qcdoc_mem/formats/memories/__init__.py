"""Exporting memory, and reading what is to be imported.

An export is one list of records (`records.py`). `writing.py` writes it as JSON, JSON Lines or Markdown, and
`reading.py` reads it back from any of them. `reading.py` also recognises the other things that can be imported, and
leaves those to `other_programs.py` (DeerFlow and mem0) and `folders.py` (Markdown notes).
"""
