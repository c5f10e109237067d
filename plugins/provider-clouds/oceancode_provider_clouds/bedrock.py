"""Amazon Bedrock serves Claude and GPT at two hosts, `bedrock-mantle` and `bedrock-runtime`."""

import re

from oceancode import CannotRun, Endpoint, ProviderError
from oceancode_provider_clouds.cloud import Cloud
from oceancode_provider_clouds.facts import GOVCLOUD
from oceancode_provider_clouds.names import Name
from oceancode_provider_clouds.route import PATHS, Route, bearer
from oceancode_provider_clouds.variables import Variable, address, first, host_part

_BASES = {
    "anthropic": ("ANTHROPIC_BEDROCK_MANTLE_BASE_URL", "/anthropic"),
    "openai": ("AWS_BEDROCK_BASE_URL", "/openai/v1"),
}
"""Each maker's SDK takes a base address from this variable. At AWS it has this path."""
_HOST = re.compile(r"bedrock-(mantle|runtime)(?:-fips)?\.([a-z]+(?:-[a-z]+)+-\d+)\.")
_NO_REGION = "no AWS region is set; set AWS_REGION, to us-east-1 for example"


class Bedrock(Cloud):
    prefix = "bedrock"
    login_class = ("aws_login", "AwsLogin")
    without_extra = "set AWS_BEARER_TOKEN_BEDROCK to a Bedrock API key"

    def route(self, name: Name, endpoint: Endpoint) -> Route:
        if name.wire not in _BASES:
            raise CannotRun(
                "this names neither Claude nor GPT, which are what runs on Bedrock here. If it "
                f"stands for one, add which, as in {endpoint.prefix}/{name.id}=claude-opus-5-6"
            )
        model = f"{name.wire}.{name.id}" if name.id.startswith(("claude-", "gpt-")) else name.id
        # Mantle knows only plain ids. A profile, a version or an ARN belongs to the other host.
        is_plain = model.startswith(f"{name.wire}.") and not re.search(r"-v\d+$|:", model)
        is_own = endpoint.prefix == self.prefix
        base = _named_base(name.wire, endpoint, is_own=is_own, is_plain=is_plain)
        host, region = "mantle" if is_plain else "runtime", ""
        if found := _HOST.search(base):
            host, region = found.groups()
        elif found := re.match(r"arn:[^:]*:bedrock:([a-z0-9-]+):", model):
            region = found[1]
        is_signed = is_own and not endpoint.key
        region = region or self._region(is_signed=is_signed, is_needed=is_signed or not base)
        domain = "api.aws" if host == "mantle" else "amazonaws.com"
        base = base or f"https://bedrock-{host}.{region}.{domain}{_BASES[name.wire][1]}"
        service = "bedrock-mantle" if host == "mantle" else "bedrock"
        return Route(
            name.wire,
            model,
            base + PATHS[name.wire],
            region or "its region",
            fields={"model": model},
            key_headers=bearer(endpoint.key),
            key_variable=endpoint.key_variable,
            scope=(service, region) if is_signed else None,
            markup=_markup(region),
        )

    def remedy(self, route: Route, status: int, words: str) -> str:
        if status == 429 and "per day" in words:
            return f"ask for a higher daily quota in {route.place}; a new account may have none"
        if status not in (400, 401, 403, 404):
            return ""
        if "on-demand throughput" in words:
            return f"name an inference profile, such as bedrock/global.{route.model}"
        if "data retention" in words:
            return "allow that in the account's Bedrock settings, or choose another model"
        if re.search(r"use case|marketplace|access to the model|not available for this acc", words):
            return (
                f"enable {route.model} for the account in the Bedrock console's model catalog, "
                f"in {route.place}; the first use needs aws-marketplace:Subscribe"
            )
        if "not authorized to perform" in words:
            return "have that action allowed in the IAM policy of this user or role"
        if status == 404 or re.search(r"model identifier is invalid|end of its life", words):
            return (
                f"check that Bedrock offers {route.model} in {route.place}. Many models need a "
                "profile's id, which `aws bedrock list-inference-profiles` shows"
            )
        if status == 400:
            return ""
        if route.scope is None:
            return (
                f"check the key in {route.key_variable or 'the provider’s key_variable'}; "
                "a short-term key lasts 12 hours at most, and only in its own region"
            )
        if re.search(r"signature (expired|not yet current)", words):
            return "set this machine's clock right"
        return "renew your AWS credentials, as with `aws sso login` or `aws login`"

    def _region(self, *, is_signed: bool, is_needed: bool) -> str:
        named = first("AWS_REGION", "AWS_DEFAULT_REGION")
        if not named.value and is_needed:
            try:
                named = Variable("the AWS profile's region", self.with_login(lambda it: it.home()))
            except ProviderError:
                if is_signed:
                    raise
            if not named.value:
                raise CannotRun(_NO_REGION)
        return host_part(named, "us-east-1")


def _named_base(wire: str, endpoint: Endpoint, *, is_own: bool, is_plain: bool) -> str:
    """Return the base address that the user gave, if any."""
    variable, path = _BASES[wire]
    if is_own and (base := address(first(variable))):
        return base
    root = address(first("AWS_ENDPOINT_URL_BEDROCK_RUNTIME")) if is_own and not is_plain else ""
    root = root or endpoint.base_url
    return root and re.sub(r"/(anthropic|openai)(/v1)?$", "", root) + path


def _markup(region: str) -> float | None:
    """China and the sovereign and isolated regions have price lists that we do not know."""
    if re.match(r"cn-|eusc-|\w+-iso", region):
        return None
    return GOVCLOUD if region.startswith("us-gov-") else 0
