"""Measuring an extractor on cases: reading them, running them in a scratch store, and scoring what was kept."""
