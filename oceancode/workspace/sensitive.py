"""Names the files that hold credentials, and those that make other programs run commands."""

import os

_XDG = {
    ".config/": "XDG_CONFIG_HOME",
    ".local/share/": "XDG_DATA_HOME",
    ".cache/": "XDG_CACHE_HOME",
}

CREDENTIALS = (
    ".ssh",
    ".gnupg",
    ".aws",
    ".azure",
    ".oci",
    ".kube",
    ".docker",
    ".netrc",
    ".npmrc",
    ".pypirc",
    ".pgpass",
    ".my.cnf",
    ".git-credentials",
    ".password-store",
    ".vault-token",
    ".terraform.d/credentials.tfrc.json",
    ".cargo/credentials",
    ".cargo/credentials.toml",
    ".gem/credentials",
    ".m2/settings-security.xml",
    ".cache/huggingface/token",
    ".cache/huggingface/stored_tokens",
    ".config/containers/auth.json",
    ".config/doctl",
    ".config/gcloud",
    ".config/gh",
    ".config/git/credentials",
    ".config/github-copilot",
    ".config/glab-cli",
    ".config/op",
    ".config/pypoetry/auth.toml",
    ".config/rclone",
    ".config/sops",
    ".local/share/keyrings",
    ".local/share/uv/credentials",
    ".claude.json",
    ".claude/.credentials.json",
    ".codex/auth.json",
    ".gemini/oauth_creds.json",
    ".pi/agent/auth.json",
    ".local/share/opencode/auth.json",
    ".bash_history",
    ".zsh_history",
    ".local/share/fish/fish_history",
    ".mozilla",
    ".config/chromium",
    ".config/google-chrome",
    "Library/Keychains",
    "Library/Cookies",
    "Library/Application Support/Firefox",
    "Library/Application Support/Google/Chrome",
)
"""The paths, from the home folder, of the user's keys, tokens and passwords."""

HOOK_FILES = (
    ".claude",
    ".codex",
    ".cursor",
    ".gemini",
    ".kiro",
    ".opencode",
    ".pi",
    ".qwen",
    ".windsurf",
    ".github/hooks",
    ".mcp.json",
    ".aider.conf.yml",
    "opencode.json",
    "opencode.jsonc",
    ".vscode",
    ".idea",
    ".zed",
    ".envrc",
    ".githooks",
    ".husky",
    ".pre-commit-config.yaml",
    "lefthook.yml",
    ".lefthook.yml",
)
"""The paths, from a project's top, whose content other agents, editors, shells and git obey."""

KEY_STORES = ("p12", "pfx", "jks", "keystore", "ppk")
KEY_ENDINGS = ("pem", "key", "p8", *KEY_STORES)


def is_named_like_a_key(name: str) -> bool:
    starts = ("id_rsa", "id_dsa", "id_ecdsa", "id_ed25519")
    _, dot, ending = name.lower().rpartition(".")
    return name.lower().startswith(starts) or (bool(dot) and ending in KEY_ENDINGS)


def xdg_locations(name: str) -> list[str]:
    """Return where else a path from the home folder lies, if an XDG variable has moved it."""
    return [
        f"{folder}/{name.removeprefix(usual)}"
        for usual, variable in _XDG.items()
        if name.startswith(usual) and (folder := os.environ.get(variable))
    ]
