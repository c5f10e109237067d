"""This module gets Microsoft Entra tokens through azure-identity. It needs the extra."""

import re
import time
from collections.abc import Iterator
from contextlib import contextmanager

from azure.core.credentials import AccessToken
from azure.identity import DefaultAzureCredential

from oceancode import HttpRequest, ProviderError
from oceancode_provider_clouds.login import (
    Login,
    in_a_line,
    silence,
    system_certificates,
    unreachable,
)
from oceancode_provider_clouds.variables import first

_MARGIN = 300
"""A token is replaced this many seconds before it expires."""
_ABSENT = re.compile(
    r"unavailable|not (found|installed|available)|not fully configured|please run|no accounts"
    r"|requires the|could not be found",
    re.IGNORECASE,
)
_OUTAGE = re.compile(
    r"failed to (establish|resolve)|connection ?(error|aborted|reset|refused)|timed out"
    r"|certificate.verify.failed|temporarily_unavailable",
    re.IGNORECASE,
)
_NONE = (
    "no Azure credentials were found; run `az login`, or set the resource's key in "
    "AZURE_OPENAI_API_KEY for GPT or in ANTHROPIC_FOUNDRY_API_KEY for Claude"
)


class EntraLogin(Login):
    def __init__(self) -> None:
        silence("azure", "msal")
        trusted = first("REQUESTS_CA_BUNDLE").value or system_certificates() or True
        with _translated_errors():
            self._credential = DefaultAzureCredential(connection_verify=trusted, process_timeout=30)
        # The library would run `az` again for each request.
        self._tokens: dict[tuple[str, ...], AccessToken] = {}

    def headers(self, request: HttpRequest, scope: tuple[str, ...]) -> dict[str, str]:
        if scope not in self._tokens or self._tokens[scope].expires_on < time.time() + _MARGIN:
            with _translated_errors():
                self._tokens[scope] = self._credential.get_token(*scope)
        return {"authorization": f"Bearer {self._tokens[scope].token}"}


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        # The library lists every source that it tried. Those that are not set up say nothing.
        tried = re.findall(r"(?m)^\t\w+Credential: .*", str(error))
        failed = [line for line in tried if "AADSTS" in line or not _ABSENT.search(line)]
        if tried and not failed:
            raise ProviderError("fatal", _NONE) from error
        words = in_a_line(failed[-1] if failed else error)
        if _OUTAGE.search(words):
            raise unreachable("Microsoft Entra", words) from error
        remedy = "run `az login`"
        if isinstance(error, ValueError) or words.startswith(("Environment", "Workload")):
            remedy = "check AZURE_TENANT_ID, AZURE_CLIENT_ID and the other AZURE_ variables"
        elif words.startswith("ManagedIdentity"):
            remedy = "check the machine's managed identity, or set AZURE_TOKEN_CREDENTIALS=dev"
        raise ProviderError("fatal", f"Azure refused the login ({words}); {remedy}") from error
