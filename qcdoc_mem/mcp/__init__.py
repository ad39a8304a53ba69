"""The MCP server.

`main` is the command that starts it. An HTTP request first passes the `gateway`. Then `server` has `access` check what
the caller may do, and runs one of the `tools`.
"""
