"""Azure serves Claude and GPT from a resource, under the names of the user's deployments."""

import re

from oceancode import CannotRun, Endpoint
from oceancode_provider_clouds.cloud import Cloud
from oceancode_provider_clouds.facts import AZURE_GOVERNMENT
from oceancode_provider_clouds.names import Name
from oceancode_provider_clouds.route import PATHS, Route, bearer
from oceancode_provider_clouds.variables import Variable, address, first, host_part

_TOKEN = "AZURE_OPENAI_AD_TOKEN"
_KEYS = {"anthropic": ("ANTHROPIC_FOUNDRY_API_KEY",), "openai": (_TOKEN, "AZURE_OPENAI_API_KEY")}
_PATHS = {"anthropic": "/anthropic", "openai": "/openai/v1"}
_HOSTS = {"anthropic": "services.ai.azure.com", "openai": "openai.azure.com"}
_RESOURCE = re.compile(
    r"https://([\w-]+)\.(?:openai|services\.ai|cognitiveservices)\.azure\.com(?:/|$)", re.IGNORECASE
)
_NO_RESOURCE = {
    "anthropic": "set ANTHROPIC_FOUNDRY_RESOURCE to its name",
    "openai": "set AZURE_OPENAI_ENDPOINT to its address, as in https://NAME.openai.azure.com",
}


class Azure(Cloud):
    prefix = "azure"
    login_class = ("entra_login", "EntraLogin")
    without_extra = "set AZURE_OPENAI_API_KEY for GPT or ANTHROPIC_FOUNDRY_API_KEY for Claude"

    def route(self, name: Name, endpoint: Endpoint) -> Route:
        if (wire := name.wire or "openai") not in _PATHS:
            raise CannotRun("Azure has no Gemini; use vertex/ or gemini/")
        is_own = endpoint.prefix == self.prefix
        if is_own:
            base, key = _from_environment(wire, endpoint)
        else:
            base = _base(endpoint.base_url, wire)
            key = Variable(endpoint.key_variable, endpoint.key)
        headers = {"api-key": key.value} if key.value else {}
        if key.name == _TOKEN:
            headers = bearer(key.value)
        elif key.value and wire == "anthropic":
            headers["x-api-key"] = key.value
        is_government = bool(re.match(r"https://[^/]+\.azure\.us/", base))
        audience = "cognitiveservices.azure.us" if is_government else "ai.azure.com"
        return Route(
            wire,
            name.id,
            base + PATHS[wire],
            f"the resource {_resource(base)}".strip(),
            fields={"model": name.id},
            key_headers=headers,
            key_variable=key.name,
            scope=(f"https://{audience}/.default",) if is_own and not key.value else None,
            markup=AZURE_GOVERNMENT if is_government else 0,
        )

    def remedy(self, route: Route, status: int, words: str) -> str:
        if status not in (400, 401, 403, 404):
            return ""
        unfit = r"unknown model|operation is unsupported|does not work with the specified model"
        if status == 404 or re.search(unfit, words):
            claude = f". If it is a Claude, add which, as in azure/{route.model}=claude-opus-5-6"
            return (
                f'check that {route.place} has a deployment named "{route.model}", or deploy '
                f"the model in the Foundry portal{claude if route.wire == 'openai' else ''}"
            )
        if re.search(r"tenant.* not match", words):
            return "sign in to the resource's tenant, with `az login --tenant ID`"
        if status == 400:
            return ""
        if re.search(r"virtual network|firewall|public access is disabled", words):
            return f"connect from a network that {route.place} admits"
        if "key based authentication is disabled" in words:
            return f"unset {route.key_variable}, install the `azure` extra and run `az login`"
        if re.search(r"lacks the required|principal does not have|permission", words):
            return f"have this account given the role Cognitive Services User on {route.place}"
        if route.scope is None:
            return f"check that {route.key_variable or 'key_variable'} is valid for {route.place}"
        return f"run `az login`, with an account that may use {route.place}"


def _from_environment(wire: str, endpoint: Endpoint) -> tuple[str, Variable]:
    """Return the base address and the key. One resource may serve both makers, with one key."""
    other = "openai" if wire == "anthropic" else "anthropic"
    others = _named_base(other)
    base = _named_base(wire) or (endpoint.base_url and _base(endpoint.base_url, wire))
    if not base and not _resource(others):
        raise CannotRun(f"no Azure resource is set; {_NO_RESOURCE[wire]}")
    base = base or _base(others, wire)
    if endpoint.key_variable not in (*_KEYS[wire], *_KEYS[other]):
        return base, Variable(endpoint.key_variable, endpoint.key)  # The settings name it.
    # A key goes to no resource but the one that it was set for.
    is_shared = not others or (_resource(others) or others) == _resource(base)
    return base, first(*_KEYS[wire], *(_KEYS[other] if is_shared else ()))


def _named_base(wire: str) -> str:
    """Return the base address that the variables of the maker's SDK give, if they give one."""
    if wire == "openai":
        named = address(first("AZURE_OPENAI_ENDPOINT"))
        return named and _base(named, wire)
    if named := address(first("ANTHROPIC_FOUNDRY_BASE_URL")):
        return _base(named, wire) if _resource(named) else named
    resource = host_part(first("ANTHROPIC_FOUNDRY_RESOURCE"), "my-resource")
    return resource and f"https://{resource}.{_HOSTS[wire]}{_PATHS[wire]}"


def _base(named: str, wire: str) -> str:
    """The portal shows many addresses for one resource, and any of them may have been pasted."""
    if (resource := _resource(named)) and (wire == "anthropic" or "/anthropic" in named):
        return f"https://{resource}.{_HOSTS[wire]}{_PATHS[wire]}"
    tail = r"(?<!/)/(openai|anthropic|api/projects|models)(/.*)?$"
    return re.sub(tail, "", named.partition("?")[0].rstrip("/")) + _PATHS[wire]


def _resource(url: str) -> str:
    return found[1].lower() if (found := _RESOURCE.match(url)) else ""
