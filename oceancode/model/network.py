"""This module decides how an address is reached: through which proxy, and trusting whom."""

from __future__ import annotations

import os
import ssl
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

_LOOPBACK = {"localhost", "127.0.0.1", "::1"}


def trusted_authorities() -> ssl.SSLContext:
    """Trust the certificates that the environment names, or else those that the system trusts."""
    file, folder = os.environ.get("SSL_CERT_FILE"), os.environ.get("SSL_CERT_DIR")
    if file or folder:
        return ssl.create_default_context(cafile=file or None, capath=folder or None)
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def proxy_for(url: str) -> str:
    """Choose the proxy here, since httpx fails on any unusable proxy variable, needed or not."""
    parts = urlsplit(url)
    proxies = {} if parts.hostname in _LOOPBACK else getproxies()
    proxy = proxies.get(parts.scheme) or proxies.get("all")
    if not proxy or proxy_bypass(parts.netloc.rpartition("@")[2]):
        return ""
    return proxy if "://" in proxy else f"http://{proxy}"
