"""Google's Vertex AI serves Claude and Gemini, with the model's id in the address."""

import re
from urllib.parse import quote

from oceancode import CannotRun, Endpoint
from oceancode_provider_clouds.cloud import Cloud
from oceancode_provider_clouds.names import Name
from oceancode_provider_clouds.route import ANTHROPIC_VERSION, Route, bearer
from oceancode_provider_clouds.variables import address, first, host_part, vertex_location

_PROJECTS = ("ANTHROPIC_VERTEX_PROJECT_ID", "GOOGLE_CLOUD_PROJECT")
_SIGN_IN = "`gcloud auth application-default login`"


class Vertex(Cloud):
    prefix = "vertex"
    login_class = ("google_login", "GoogleLogin")
    without_extra = "set VERTEX_ACCESS_TOKEN to what `gcloud auth print-access-token` prints"

    def route(self, name: Name, endpoint: Endpoint) -> Route:
        if name.wire not in ("anthropic", "gemini"):
            raise CannotRun(
                "this names neither Claude nor Gemini, which are what runs on Vertex AI here; "
                f"try {endpoint.prefix}/claude-opus-5-6 or {endpoint.prefix}/gemini-4-hydrogen"
            )
        is_claude, is_own = name.wire == "anthropic", endpoint.prefix == self.prefix
        model = name.id.rpartition("/")[2]
        project = first(*(_PROJECTS if is_claude else _PROJECTS[::-1])).value
        location = host_part(vertex_location(name.wire), "us-east5")
        base = _base(name.wire, endpoint, location or "global", is_own=is_own)
        path = f"publishers/{'anthropic' if is_claude else 'google'}/models/{quote(model, '@')}"
        method = "streamRawPredict" if is_claude else "streamGenerateContent?alt=sse"

        # As in Google's SDK, an API key serves only a user who has named no project or location.
        key = first("GOOGLE_API_KEY")
        if key.value and is_own and not (is_claude or endpoint.key or project or location):
            url, headers = f"{base}/{path}:{method}", {"x-goog-api-key": key.value}
            place = "the key's project"
            return Route(name.wire, model, url, place, key_headers=headers, key_variable=key.name)

        is_signed = is_own and not endpoint.key
        if not project and not (is_signed and (project := self.with_login(lambda it: it.home()))):
            raise CannotRun("no Google Cloud project is set; set GOOGLE_CLOUD_PROJECT to its id")
        url = f"{base}/projects/{quote(project, ':')}/locations/{location or 'global'}/{path}"
        return Route(
            name.wire,
            model,
            f"{url}:{method}",
            f"the project {project} at the location {location or 'global'}",
            unstreamed_url=f"{url}:rawPredict" if is_claude else "",
            fields={"anthropic_version": ANTHROPIC_VERSION} if is_claude else {},
            key_headers=bearer(endpoint.key),
            key_variable=endpoint.key_variable,
            scope=(name.wire,) if is_signed else None,
        )

    def remedy(self, route: Route, status: int, words: str) -> str:
        if status == 429 and "quota exceeded" in words:
            return f"if this lasts, ask for more quota for {route.place}; a new one may have none"
        if status not in (400, 401, 403, 404):
            return ""
        if re.search(r"has not been used in project|api .*is disabled", words):
            return "run `gcloud services enable aiplatform.googleapis.com`"
        if re.search(r"requires billing|billing .*(disabled|enabled)", words):
            return f"turn on billing for {route.place}"
        if "quota project" in words:
            return "run `gcloud auth application-default set-quota-project PROJECT`"
        if "organization policy" in words:
            return "ask an administrator to allow that in the organization's policy"
        if status == 404 or re.search(r"not servable|not allowed to use publisher", words):
            variable = "CLOUD_ML_REGION" if route.wire == "anthropic" else "GOOGLE_CLOUD_LOCATION"
            return (
                f"check the id {route.model}, and that Model Garden has it enabled for "
                f"{route.place}; {variable} sets another location"
            )
        if "x-goog-api-key" in route.key_headers and (status != 400 or "api key" in words):
            return (
                "GOOGLE_API_KEY must be a key for Vertex AI; to sign in without it, "
                f"set GOOGLE_CLOUD_PROJECT and run {_SIGN_IN}"
            )
        if status == 403:
            return f"check that this account has roles/aiplatform.user in {route.place}"
        if status == 401 and route.scope is None:
            return f"put a new token in {route.key_variable or 'key_variable'}; one lasts an hour"
        return f"run {_SIGN_IN}" if status == 401 else ""


def _base(wire: str, endpoint: Endpoint, location: str, *, is_own: bool) -> str:
    """Return the address up to its version. Anthropic's variable has one, and Google's has none."""
    named = "ANTHROPIC_VERTEX_BASE_URL" if wire == "anthropic" else "GOOGLE_VERTEX_BASE_URL"
    root = address(first(named)) if is_own else ""
    if root and wire == "anthropic":
        return root
    root = re.sub(r"/v1(beta1)?$", "", root or endpoint.base_url) or f"https://{_host(location)}"
    if wire == "anthropic":
        return f"{root}/v1"
    # The Gemini API shares this variable, and its `v1beta` does not exist here.
    version = first("GOOGLE_GENAI_API_VERSION").value
    return f"{root}/{'v1beta1' if version in ('', 'beta', 'v1beta') else version}"


def _host(location: str) -> str:
    if location in ("us", "eu"):
        return f"aiplatform.{location}.rep.googleapis.com"
    return f"{'' if location == 'global' else f'{location}-'}aiplatform.googleapis.com"
