"""Turns what a server lists into tools, in a fixed order."""

import json
from contextlib import suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path

from mcp import Client, MCPError, Tool

from oceancode import Json, ToolSpec
from oceancode_mcp.calls import CallTool, ReadResource
from oceancode_mcp.server import Server, Unavailable

_LONGEST_DESCRIPTION = 4000
_MOST_PAGES = 100
_MOST_BYTES = 300_000
"""The size limit for one server's tool definitions, which go into every request."""
_RESOURCES = "resources"


@dataclass
class Listing:
    instructions: str
    tools: dict[str, Tool] = field(default_factory=dict)
    has_resources: bool = False


async def tools_of(server: Server) -> list[ToolSpec]:
    try:
        listing = await server.start(_list)
    except Unavailable as error:
        server.give_up(str(error))
        return []
    specs = _specs(server, listing)
    if sum(len(json.dumps([each.description, each.parameters])) for each in specs) > _MOST_BYTES:
        server.give_up(f'its tools take over {_MOST_BYTES // 1000} kB; pick its "tools"')
    elif not specs:
        fault = "offers no tools" + (' that its "tools" match' if listing.tools else "")
        server.failure = f"it {fault}"
        server.warn(fault)
    else:
        if listing.instructions:
            about = listing.instructions[:_LONGEST_DESCRIPTION]
            specs[0].description = f"{specs[0].description}\n\nAbout {server.name}: {about}"
        return specs
    await server.close()
    return []


async def _list(client: Client) -> Listing:
    listing, offers = Listing(client.instructions or ""), client.server_capabilities
    if offers.resources is not None:
        with suppress(MCPError):  # Many servers declare resources but have no way to list them.
            listing.has_resources = bool(
                (await client.list_resources()).resources
                or (await client.list_resource_templates()).resource_templates
            )
    if offers.tools is None:
        return listing
    cursor = None
    for _ in range(_MOST_PAGES):
        page = await client.list_tools(cursor=cursor)
        listing.tools |= {tool.name: tool for tool in page.tools}
        if not (cursor := page.next_cursor):
            return listing
    raise ValueError(f"its list of tools goes on for over {_MOST_PAGES} pages")


def _specs(server: Server, listing: Listing) -> list[ToolSpec]:
    specs, offers = [], server.settings.offers
    for name in sorted(filter(offers, listing.tools)):
        tool = listing.tools[name]
        specs.append(_spec(server, name, CallTool, tool.description or name, tool.input_schema))
    if listing.has_resources and offers(_RESOURCES) and _RESOURCES not in listing.tools:
        description = Path(__file__).with_name("resources.md").read_text(encoding="utf-8")
        parameters = {"type": "object", "properties": {"uri": {"type": "string"}}}
        specs.append(_spec(server, _RESOURCES, ReadResource, description, parameters))
    return specs


def _spec(server: Server, tool: str, kind: type[CallTool], text: str, schema: Json) -> ToolSpec:
    reads = server.settings.only_reads(tool)
    return ToolSpec(
        f"mcp__{server.name}__{tool}",
        partial(kind, server, tool),
        text.strip()[:_LONGEST_DESCRIPTION],
        schema,
        writes=not reads,
        parallel=reads,
        needs=None if reads else "original",  # A server would write to the project, not to a copy.
    )
