"""Words, sentences, dates, patterns and search terms, for the gates, the rule-based extractor and search."""
