"""Gives npm, pnpm and yarn the user's settings, whose own file is hidden for its tokens."""

import re

from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import Env, npmrc, settings

_SECRET = re.compile(r"^_|^//|^(key|cert|otp)\b|auth(?!or)|token|passw|secret|[-_]key$", re.I)
_VARIABLE = re.compile(r"""["']?\$\{\w+\??\}["']?""")
_LOGIN = re.compile(r"(?<=://)\S*@(?=[^/\s]*\.)|(?<=://)[^/\s]*@")
# These name places that a sandboxed command cannot reach or write.
_REPLACED = re.compile(r"(https?-|no-?)?proxy|cache|(cache|logs|state|store)-dir", re.I)


def prepare(seeds: Seeds, env: Env) -> dict[str, str]:
    lines = [
        f"{key}={_LOGIN.sub('', value)}\n"
        for key, value in settings(npmrc(env))
        if not _REPLACED.fullmatch(key) and (not _SECRET.search(key) or _VARIABLE.fullmatch(value))
    ]
    seeds.write("npmrc", "".join(lines))
    seeds.watch(npmrc(env), seeds.cache / "npmrc")
    variables = {
        "npm_config_userconfig": str(seeds.cache / "npmrc"),
        "npm_config_cache": seeds.folder("npm"),
        "npm_config_update_notifier": "false",
    }
    # These tools take either case, and the user may have set either.
    return variables | {name.upper(): value for name, value in variables.items()}
