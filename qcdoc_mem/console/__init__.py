"""Code that the two programs, `qcdoc-mem` and `qcdoc-mem-mcp`, have in common."""
