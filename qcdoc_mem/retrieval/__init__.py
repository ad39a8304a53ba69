"""Reading memory: finding the records that match a query, and turning them into search results or a context.

`retriever` finds records, by keywords and through `semantic` by meaning. `filters` narrows them down, and `relevance`
ranks them. `search` makes search results of them. `context` makes a context from the matches that `context_matches`
chooses and the rest of a `memory_view`, and `packing` fits it into a token budget. An agent's memory is sent in several
blocks: `recall` packs those, and `thread_memory` keeps them in place from one request to the next.
"""
