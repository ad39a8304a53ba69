"""Reading memory: finding the records that match a query, and turning them into search results or a context.

`retriever` finds records, by keywords and through `semantic` by meaning, and `relevance` ranks them. `search` makes
search results of them, and `context` makes a context, which `packing` fits into a token budget. An agent's memory is
sent in several blocks: `recall` packs those, and `thread_memory` keeps them in place from one request to the next.
"""
