"""The built-in extractor, which needs no model. Its rules keep what users plainly say about themselves.

A batch goes through these modules in order:

- `own_text` finds the sentences in which the user speaks for themselves.
- `clauses` splits each sentence, and `statements` reads what each clause adds, ends or asks to forget.
  `candidates` words the fact for it, and `times` finds the date of an event.
- `hints` finds the endings that no rule matches, with the evidence gate's word lists.
- `proposal_builder` compares the statements with the stored facts, and builds the proposal. `fact_search` finds the
  facts worth comparing, `normalized_fact` says how two relate, and `lists` keeps the rest of a list when one item ends.
  `requests` says which fact a request to forget means.
- `entries` records what the batch has done to each fact, and writes that out as decisions.

The patterns are in `prompts/patterns/rules`, and `language` compiles them.
"""

from qcdoc_mem.rule_extractor.extractor import RuleExtractor

__all__ = ["RuleExtractor"]
