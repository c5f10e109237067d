"""Sends a model's call to a server, and turns the server's answer into a tool's output."""

import base64
import json
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

from mcp import Client, MCPError, types
from pydantic import ValidationError

from oceancode import Image, Json, Tool, ToolContext, ToolError, ToolOutput, clip
from oceancode_mcp.server import Server

_MOST_IMAGES = 10
_MOST_PAGES = 10
_SHOWN_ON_CARD = 8000
Piece = types.ContentBlock | types.TextResourceContents | types.BlobResourceContents


class CallTool(Tool):
    def __init__(
        self, server: Server, tool: str, afterwards: Callable[[], Awaitable[None]]
    ) -> None:
        self._server, self._tool, self._afterwards = server, tool, afterwards

    async def run(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        shown = json.dumps(arguments, indent=2, ensure_ascii=False)
        try:
            shown.encode()
        except UnicodeEncodeError:
            raise ToolError("The arguments hold half of a surrogate pair; remove it.") from None
        await ctx.permit("mcp", f"{self._server.name}/{self._tool}", clip(shown, _SHOWN_ON_CARD))
        output = await self._call(ctx, arguments)
        await self._afterwards()
        return output

    async def _call(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        result = await self._server.request(lambda client: client.call_tool(self._tool, arguments))
        pieces = list(result.content)
        texts = [each.text for each in pieces if isinstance(each, types.TextContent)]
        if result.structured_content is not None and not _repeats(result.structured_content, texts):
            text = json.dumps(result.structured_content, ensure_ascii=False)
            pieces.append(types.TextContent(type="text", text=text))
        output = await _output(ctx, pieces)
        output.is_error = bool(result.is_error)
        return output


class ReadResource(CallTool):
    async def _call(self, ctx: ToolContext, arguments: Json) -> ToolOutput:
        if not (uri := arguments.get("uri")):
            return ToolOutput(await self._server.request(_list_resources))
        result = await self._server.request(lambda client: client.read_resource(uri))
        return await _output(ctx, result.contents)


def _repeats(data: object, texts: list[str]) -> bool:
    """Whether the texts already hold all the structured data, as they often do."""
    forms: list[object] = [*texts, texts]
    with suppress(ValueError, RecursionError):
        forms.append([json.loads(text) for text in texts])
    for text in texts:
        with suppress(ValueError, RecursionError):
            forms.append(json.loads(text))
    return bool(texts) and any(data in (form, {"result": form}) for form in forms)


async def _list_resources(client: Client) -> str:
    lines, cursor = [], None
    for _ in range(_MOST_PAGES):
        page = await client.list_resources(cursor=cursor)
        lines += [f"{each.uri}: {each.description or each.name}" for each in page.resources]
        if not (cursor := page.next_cursor):
            break
    else:
        lines.append("[There are more.]")
    with suppress(MCPError, ValidationError):  # A server need not support templates.
        templates = (await client.list_resource_templates()).resource_templates
        lines += [f"{each.uri_template}: {each.description or each.name}" for each in templates]
    return "\n".join(lines) or "(none)"


async def _output(ctx: ToolContext, pieces: Sequence[Piece]) -> ToolOutput:
    texts: list[str] = []
    images: list[Image] = []
    for piece in pieces:
        piece = piece.resource if isinstance(piece, types.EmbeddedResource) else piece
        if isinstance(piece, types.TextContent | types.TextResourceContents):
            texts.append(piece.text)
        elif isinstance(piece, types.ResourceLink):
            texts.append(f"[resource {piece.uri}: {piece.description or piece.name}]")
        elif not (piece.mime_type or "").startswith("image/"):
            texts.append(f"[{piece.mime_type or 'binary'} data, which cannot be shown]")
        elif len(images) == _MOST_IMAGES:
            texts.append(f"[an image is left out: {_MOST_IMAGES} is the most for one call]")
        else:
            data = piece.blob if isinstance(piece, types.BlobResourceContents) else piece.data
            try:
                images.append(await ctx.fit_image(base64.b64decode(data)))
                texts.append(f"[image {len(images)}]")
            except (ToolError, ValueError) as error:
                texts.append(f"[an image is left out: {error}]")
    return ToolOutput("\n".join(texts) or "(no output)", images=images)
