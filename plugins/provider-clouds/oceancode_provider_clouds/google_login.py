"""This module gets tokens for Google's application default credentials. It needs the extra."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import google.auth
from google.auth import exceptions
from google.auth.transport.requests import Request

from oceancode import HttpRequest, ProviderError
from oceancode_provider_clouds.login import (
    Login,
    in_a_line,
    silence,
    system_certificates,
    unreachable,
)
from oceancode_provider_clouds.variables import first

_SCOPE = "https://www.googleapis.com/auth/cloud-platform"
_FILE = "GOOGLE_APPLICATION_CREDENTIALS"
_SIGN_IN = "run `gcloud auth application-default login`"


class GoogleLogin(Login):
    def __init__(self) -> None:
        silence("google.auth")
        warnings.filterwarnings("ignore", module=r"google\.(auth|oauth2)")
        self._transport = Request()
        self._transport.session.verify = system_certificates() or True
        self._credentials: Any
        with _translated_errors():
            self._credentials, self._project = google.auth.default([_SCOPE], self._transport)

    def home(self) -> str:
        return str(self._project or self._credentials.quota_project_id or "")

    def headers(self, request: HttpRequest, scope: tuple[str, ...]) -> dict[str, str]:
        # A token stops being valid some minutes before it expires.
        if not self._credentials.valid:
            with _translated_errors():
                self._credentials.refresh(self._transport)
        headers = {"authorization": f"Bearer {self._credentials.token}"}
        # Google's SDK names the project whose quota is used, and Anthropic's does not.
        if scope == ("gemini",) and self._credentials.quota_project_id:
            headers["x-goog-user-project"] = self._credentials.quota_project_id
        return headers


@contextmanager
def _translated_errors() -> Iterator[None]:
    try:
        yield
    except Exception as error:
        if isinstance(error, exceptions.TransportError) or getattr(error, "retryable", False):
            raise unreachable("Google", error) from error
        # Further arguments hold the whole answer of the token service.
        words = in_a_line(error.args[0] if error.args else error)
        if first(_FILE).value:
            message = f"{words}; check the file that {_FILE} names, or unset it and {_SIGN_IN}"
        elif isinstance(error, exceptions.DefaultCredentialsError) and "not found" in words:
            message = f"no Google credentials were found; {_SIGN_IN}, or set {_FILE}"
        else:
            message = f"the Google login has expired or is damaged ({words}); {_SIGN_IN}"
        raise ProviderError("fatal", message) from error
