"""Measures an extractor on test cases, for `qcdoc-mem eval`.

`cases` reads the cases, and `variants` builds the settings to compare. `runner` runs the cases in a temporary store,
with the model's replies cached by `cache`. `scores` scores what was kept, and `thresholds` decides whether that passes.
"""
