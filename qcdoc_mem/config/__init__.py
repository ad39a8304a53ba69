"""Where settings come from: the config file, the environment, and classes that a setting names."""
