"""Where memory is kept: the port, and the stores behind it."""
