"""The built-in extractor, which needs no model. Its rules keep what users plainly say about themselves.

A batch goes through these modules in order:

- `own_text` finds the sentences in which the user speaks for themselves.
- `clauses` splits each sentence, and `statements` reads what each clause adds, ends or asks to forget.
- `proposal_builder` compares the statements with the stored facts, using `normalized_fact`, and builds the proposal.

The patterns are in `prompts/patterns/rules`, and `language` compiles them.
"""

from qcdoc_mem.rule_extractor.extractor import RuleExtractor

__all__ = ["RuleExtractor"]
