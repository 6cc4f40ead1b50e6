"""Drives `paddock mcp` with the official Python client: client.py PADDOCK_BINARY URL."""

import asyncio
import os
import sys

import httpx2
from mcp import Client, StdioServerParameters
from mcp.client.streamable_http import streamable_http_client
from mcp.types import ElicitRequestParams, ElicitResult, TextContent

ASKING_TOOL = "test_streaming_elicitation"


async def check(transport: str, mode: str, revision: str) -> None:
    answers = [True, False]

    async def ask_user(context: object, params: ElicitRequestParams) -> ElicitResult:
        assert ASKING_TOOL in params.message
        return ElicitResult(action="accept", content={"approve": answers.pop()})

    command, url = sys.argv[1:]
    headers = {"Authorization": f"Bearer {os.environ['PADDOCK_TOKEN']}"}
    async with httpx2.AsyncClient(headers=headers, timeout=120, trust_env=False) as http:
        server = (
            StdioServerParameters(command=command, args=["mcp"], env=dict(os.environ))
            if transport == "stdio"
            else streamable_http_client(url, http_client=http)
        )
        async with Client(server, mode=mode, elicitation_callback=ask_user) as client:
            assert client.protocol_version == revision, client.protocol_version
            assert "integers" in [tool.name for tool in (await client.list_tools()).tools]
            result = await client.call_tool("integers", {"unsigned": 2**64 - 1, "signed": -1})
            assert result.content == [TextContent(type="text", text=f"[{2**64 - 1},-1]")], result
            assert (await client.call_tool("test_error_handling")).is_error
            assert (await client.call_tool(ASKING_TOOL)).is_error
            assert not (await client.call_tool(ASKING_TOOL)).is_error
            assert not answers
    print(f"{transport}, {revision}: passed")


for transport in ["stdio", "http"]:
    asyncio.run(check(transport, "legacy", "2025-11-25"))
    asyncio.run(check(transport, "auto", "2026-07-28"))
