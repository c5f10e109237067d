"""This module signs requests with the credentials that botocore finds. It needs the extra."""

import hashlib
from collections.abc import Iterator
from contextlib import contextmanager

from botocore import exceptions
from botocore.auth import SigV4Auth
from botocore.awsrequest import AWSRequest
from botocore.session import Session

from oceancode import HttpRequest, ProviderError
from oceancode_provider_clouds.login import Login, in_a_line, system_certificates, unreachable

_NONE = (
    "no AWS credentials were found; set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key, "
    "or run `aws login`, or name a profile in AWS_PROFILE"
)
_MFA = (
    "the AWS profile asks for an MFA code, which a run cannot stop for; "
    'first run `eval "$(aws configure export-credentials --format env)"`'
)


class AwsLogin(Login):
    def __init__(self) -> None:
        self._session = Session()

    def home(self) -> str:
        with self._translated_errors():
            return str(self._session.get_config_variable("region") or "")

    def headers(self, request: HttpRequest, scope: tuple[str, ...]) -> dict[str, str]:
        service, region = scope
        with self._translated_errors():
            if not self._session.get_config_variable("ca_bundle"):
                self._session.set_config_variable("ca_bundle", system_certificates())
            if not (credentials := self._session.get_credentials()):
                raise ProviderError("fatal", _NONE)
            profile = self._session.get_scoped_config()
            if credentials.method == "assume-role" and profile.get("mfa_serial"):
                raise ProviderError("fatal", _MFA)
            # This renews credentials that are about to expire.
            current = credentials.get_frozen_credentials()
        digest = {"x-amz-content-sha256": hashlib.sha256(request.content).hexdigest()}
        signed = AWSRequest(request.method, request.url, request.headers | digest, request.content)
        SigV4Auth(current, service, region).add_auth(signed)
        return {name.lower(): value for name, value in signed.headers.items()}

    @contextmanager
    def _translated_errors(self) -> Iterator[None]:
        try:
            yield
        except ProviderError:
            raise
        except Exception as error:
            if _is_outage(error):
                raise unreachable("AWS", error) from error
            raise ProviderError("fatal", f"{in_a_line(error)}; {self._remedy(error)}") from error

    def _remedy(self, error: Exception) -> str:
        profile = f" --profile {self._session.profile}" if self._session.profile else ""
        match error:
            case exceptions.SSOError() | exceptions.TokenRetrievalError():
                return f"run `aws sso login{profile}`"
            case exceptions.LoginError():
                return f"run `aws login{profile}`"
            case exceptions.ProfileNotFound():
                return "set AWS_PROFILE to one that `aws configure list-profiles` shows"
        return f"check your AWS credentials with `aws sts get-caller-identity{profile}`"


def _is_outage(error: BaseException | None) -> bool:
    """botocore wraps the fault of a connection in errors of its own."""
    while error:
        if isinstance(error, exceptions.ConnectionError | exceptions.HTTPClientError):
            return True
        if isinstance(error, exceptions.ClientError):
            return bool(error.response.get("ResponseMetadata", {}).get("HTTPStatusCode", 0) >= 500)
        error = error.__cause__ or error.__context__
    return False
