"""What the core is given from outside: the chat model, the token counter and the bundled data."""
