"""Where settings come from: the config file, the environment, and classes that a setting names.

The settings themselves, and the order in which these sources are merged, are in `qcdoc_mem/settings.py`.
"""
