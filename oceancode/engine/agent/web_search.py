"""Searches the web through an agent's own provider, in a side request that is on the ledger."""

from __future__ import annotations

from oceancode.engine.agent.agent import Agent
from oceancode.engine.agent.exchange import Exchange
from oceancode.engine.services.gate import Gate
from oceancode.engine.services.ledger import PromptSize
from oceancode.engine.services.models import Models
from oceancode.errors import Stop, ToolError
from oceancode.model.info import nearest_effort
from oceancode.model.messages import Message, Text
from oceancode.model.provider import ProviderError, Request, Source
from oceancode.records import record
from oceancode.settings.project import Project

WEB_SEARCH = "web-search"
"""The `fetch` rules judge a search as they would a host of this name."""
_SEARCHES = 2
_OUTPUT = 4000


@record
class SearchResult:
    """What `ToolContext.search_web` found."""

    text: str
    """What the model made of the pages. It is left out if the rules deny one of them."""
    sources: list[Source]
    denied: int
    """The number of pages that were found on sites which the `fetch` rules deny."""


class WebSearch:
    def __init__(self, models: Models, exchange: Exchange, gate: Gate, project: Project) -> None:
        self._models, self._exchange, self._gate, self._project = models, exchange, gate, project

    async def search(self, agent: Agent, query: str, instructions: str) -> SearchResult:
        model = await self._models.ready(self._models.name_for(agent.profile))
        if not model.info.searches:
            raise ToolError(f"{model.name} has no web search.")
        searches = _SEARCHES if self._project.settings.bounds.max_cost is None else 1
        request = Request(
            model.id,
            model.info,
            model.endpoint,
            instructions,
            [Message("user", (Text(query),))],
            max_output=min(model.info.max_output, _OUTPUT),
            effort=nearest_effort(model.info, "low") if model.info.efforts else None,
            searches=searches,
        )
        size = len(f"{instructions}{query}".encode(errors="replace"))
        # What a search finds is billed as input, and only the model's window bounds it.
        tokens = PromptSize(size, size + searches * model.info.context)
        try:
            answer = await self._exchange.send_aside(agent, model, request, tokens, "search")
        except ProviderError as error:
            raise ToolError(f"The search failed: {error}") from None
        except Stop as stop:
            if stop.reason != "budget-exceeded":
                raise
            raise ToolError(
                "Too little is left of the money cap for a search. Use `fetch`."
            ) from None
        text = "".join(part.text for part in answer.parts if isinstance(part, Text)).strip()
        # A server that ignores the search tool would pass off the model's memory as findings.
        if not (answer.sources or (answer.usage and answer.usage.searches)):
            raise ToolError(f"The server of {model.name} made no search. Use `fetch` instead.")
        found = list({source.url: source for source in answer.sources}.values())
        allowed = [source for source in found if not self._is_denied(agent, source)]
        return SearchResult(text if allowed == found else "", allowed, len(found) - len(allowed))

    def _is_denied(self, agent: Agent, source: Source) -> bool:
        # Google hides each address behind a link of its own, and gives the host as the title.
        is_host = "." in source.title and source.title.replace(".", "").replace("-", "").isalnum()
        addresses = [source.url, source.title] if is_host else [source.url]
        verdicts = (self._gate.judge("fetch", each, agent.backend.place) for each in addresses)
        return any(verdict.level == "deny" for verdict in verdicts)
