"""Words, sentences, dates and search terms, for the gates, the built-in rules and search."""
