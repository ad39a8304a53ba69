"""The rules of memory as pure functions: no files, clock, randomness, model or tokenizer."""
