"""An MCP client over streamable HTTP. Start `qcdoc-mem-mcp` first.

python examples/mcp_http_client.py [URL]
"""

import asyncio
import sys

from mcp import Client


async def main(url: str) -> None:
    async with Client(url) as client:

        async def call(tool: str, **arguments: object) -> dict:
            result = await client.call_tool(tool, {"user_id": "mcp-example", **arguments})
            if result.is_error:
                raise SystemExit(result.content[0].text)  # {"error": ..., "kind": ...}
            return result.structured_content

        print([tool.name for tool in (await client.list_tools()).tools])
        await call("memory_remember_conversation", messages=[{"role": "user", "content": "I row on Sundays."}])
        await call("memory_flush")
        print((await call("memory_context", query="plan my weekend"))["context"])
        print("erased:", await call("memory_forget"))


asyncio.run(main(sys.argv[1] if len(sys.argv) > 1 else "http://127.0.0.1:8130/mcp"))
