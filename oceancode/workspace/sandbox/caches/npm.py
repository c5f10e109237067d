"""Gives npm, pnpm and yarn the user's settings, whose own file is hidden for its tokens."""

import json
import os
import re
import shutil

from oceancode.workspace.sandbox.caches.seeds import Seeds
from oceancode.workspace.sandbox.tool_files import Env, home, npmrc, settings

_SECRET = re.compile(r"^_|^//|^(key|cert|otp)\b|auth(?!or)|token|passw|secret|[-_]key$", re.I)
_VARIABLE = re.compile(r"""["']?\$\{\w+\??\}["']?""")
_LOGIN = re.compile(r"(?<=://)\S*@(?=[^/\s]*\.)|(?<=://)[^/\s]*@")
# These name places that a sandboxed command cannot reach or write.
_REPLACED = re.compile(r"(https?-|no-?)?proxy|cache|(cache|logs|state|store)-dir", re.I)
_REDIRECT = """\
if (process.argv.slice(1, 3).some((word) => /yarn[^/]*$/.test(word))) {
  const fs = require("fs"), read = fs.readFile;
  fs.readFile = (path, ...rest) => read(%s.includes(path) ? %s : path, ...rest);
}
"""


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
    variables |= {name.upper(): value for name, value in variables.items()}
    return variables | _redirect_yarn(seeds, env)


def _redirect_yarn(seeds: Seeds, env: Env) -> dict[str, str]:
    """Yarn 1 reads `~/.npmrc` whatever it is told, and stops if it may not. Hand it the copy."""
    hidden = home(env) / ".npmrc"
    if not (os.access(hidden, os.F_OK) and shutil.which("yarn", path=env.get("PATH"))):
        return {}
    spellings = [str(hidden), f"{os.path.realpath(hidden.parent)}/.npmrc"]
    script = seeds.cache / "yarn.cjs"
    seeds.write(
        script.name, _REDIRECT % (json.dumps(spellings), json.dumps(f"{seeds.cache}/npmrc"))
    )
    seeds.watch(script)
    option = f"--require {json.dumps(str(script), ensure_ascii=False)}"
    return {"NODE_OPTIONS": f"{env.get('NODE_OPTIONS', '')} {option}".lstrip()}
