"""The built-in extractor: rules that keep what users plainly say about themselves, with no model."""

from qcdoc_mem.rule_extractor.extractor import RuleExtractor

__all__ = ["RuleExtractor"]
