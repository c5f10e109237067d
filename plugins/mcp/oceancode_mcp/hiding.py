"""Takes a server's own settings out of what it says to the user.

The engine hides the secrets that it recognises. A server that fails may also repeat a value that
is too short or too plain for that.
"""

import re
from contextlib import suppress

from oceancode import CannotRun, SessionContext
from oceancode_mcp.settings import ServerSettings

URL = re.compile(r"(https?://)(?:[^/?#]*@)?([^/?#]*)(.*)", re.I | re.S)
"""The groups are an address's scheme, its host, and the rest, in which a token may be."""
_SHORTEST_SECRET = 5


def hidden(text: str, settings: ServerSettings, ctx: SessionContext) -> str:
    values = {*settings.headers.values(), *settings.env.values()}
    if address := URL.fullmatch(settings.url):
        values.add(address[3])
    for value in list(values):
        with suppress(CannotRun):
            values.add(ctx.expand(value) if "${" in value else value)
    values |= {value.split()[-1] for value in values if value.strip()}  # As after "Bearer".
    longest_first = sorted((v for v in values if len(v) >= _SHORTEST_SECRET), key=len, reverse=True)
    pattern = "|".join(map(re.escape, longest_first))
    return re.sub(pattern, "[key hidden]", text) if pattern else text
