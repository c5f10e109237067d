"""This module decides how an address is reached: through which proxy, and trusting whom."""

from __future__ import annotations

import ipaddress
import os
import re
import ssl
from contextlib import suppress
from urllib.parse import urlsplit
from urllib.request import getproxies, getproxies_environment, proxy_bypass

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}
_USUAL_PORTS = {"http": 80, "https": 443}
_WITH_PORT = re.compile(r"(\[.*\]|[^:]*):(\d{1,5})")


def trusted_authorities() -> ssl.SSLContext:
    """Return a context that trusts the certificates that the environment names, or the system's.

    Raises `OSError` if the named ones cannot be loaded.
    """
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:
        # Python's default context is stricter than curl, and refuses many a company's authority.
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        try:
            context.load_verify_locations(file or None, folder or None)
        except OSError as error:
            raise OSError(f"SSL_CERT_FILE names {file}: {error.strerror}") from error
    else:
        import truststore

        context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    if for_curl := os.environ.get("CURL_CA_BUNDLE"):
        with suppress(OSError):  # It is another program's variable, and may be stale.
            context.load_verify_locations(for_curl)
    # As with curl, a trusted authority need not be a root.
    context.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
    return context


def proxy_for(url: str) -> str:
    """Return the address of the proxy for `url`, or an empty text to go there directly.

    Use this in place of httpx's own choice, which knows no ranges, sends `localhost` to the proxy,
    and fails on any unusable proxy variable, needed or not.
    """
    try:
        parts = urlsplit(url)
        host, port = _plain(parts.hostname or ""), parts.port or _USUAL_PORTS.get(parts.scheme)
    except ValueError:
        return ""  # The request itself says what is wrong with the address.
    proxies = {} if host in _LOOPBACK else getproxies()
    if not (proxy := (proxies.get(parts.scheme) or proxies.get("all", "")).strip()):
        return ""
    if any(_exempts(entry, host, port) for entry in re.findall(r"[^,\s]+", proxies.get("no", ""))):
        return ""
    # With no variable set, the proxy is that of macOS's settings, which list their own exceptions.
    if not getproxies_environment() and proxy_bypass(host):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"


def _exempts(entry: str, host: str, port: int | None) -> bool:
    """Whether an entry of `NO_PROXY` covers a host. No name is looked up to compare addresses."""
    if with_port := _WITH_PORT.fullmatch(entry):
        if int(with_port[2]) != port:
            return False
        entry = with_port[1]
    if entry == "*":
        return True
    try:
        address = ipaddress.ip_address(host.partition("%")[0])
    except ValueError:
        domain = _plain(entry.removeprefix("*.").removeprefix("."))
        return bool(domain) and f".{host}".endswith(f".{domain}")
    with suppress(ValueError):
        return address in ipaddress.ip_network(re.sub(r"[][]", "", entry), strict=False)
    return False


def _plain(name: str) -> str:
    """Return a host's name in the one spelling that it has on the wire."""
    name = name.lower().removesuffix(".")
    with suppress(UnicodeError):
        return name if name.isascii() else name.encode("idna").decode()
    return name
