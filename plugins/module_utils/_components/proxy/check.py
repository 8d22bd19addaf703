"""Trying a proxy before anything is set to use it, so that each way of failing has its own message."""

from __future__ import annotations

import base64
import contextlib
import glob
import http.client
import os
import re
import ssl
from collections.abc import Sequence
from urllib.parse import SplitResult, unquote, urlsplit

from ..._base import ports
from ..._base.errors import NodeError
from ..._base.files import peek
from ..gpu import apt_sources
from . import downloads, pip_config

_SECONDS = 15
# OpenSSL's codes for a chain that ends in an authority which is not trusted.
_UNKNOWN_AUTHORITY = (2, 19, 20, 21)


def site_authorities() -> list[str]:
    """The files of certificates that apt and pip on this node are told to trust."""
    told = re.findall(r'(?i)::CaInfo "(.+)"', "\n".join(map(peek, sorted(glob.glob("/etc/apt/apt.conf.d/*")))))
    return [
        path
        for path in (downloads.SYSTEM_CERTIFICATES, pip_config.of_root().get("cert", ""), *told)
        if os.path.isfile(path)
    ]


def _headers(proxy: SplitResult) -> dict[str, str]:
    login = f"{unquote(proxy.username or '')}:{unquote(proxy.password or '')}"
    return {"Proxy-Authorization": f"Basic {base64.b64encode(login.encode()).decode()}"} if proxy.username else {}


def _wrong_login(proxy: SplitResult) -> NodeError:
    said = "rejects the user name or password" if proxy.username else "demands a user name and password"
    return NodeError(f"The proxy {said}. Correct ringup_proxy", finding="proxy-password")


def _plain(proxy: SplitResult, target: SplitResult) -> None:
    with contextlib.closing(http.client.HTTPConnection(proxy.hostname or "", proxy.port, _SECONDS)) as connection:
        connection.request("HEAD", f"http://{target.netloc.rpartition('@')[2]}{target.path}/", headers=_headers(proxy))
        if connection.getresponse().status == http.HTTPStatus.PROXY_AUTHENTICATION_REQUIRED:
            raise _wrong_login(proxy)


def _secure(proxy: SplitResult, host: str, port: int, authority: str | None) -> None:
    context = ssl.create_default_context()
    for path in site_authorities():
        with contextlib.suppress(OSError):
            context.load_verify_locations(path)
    if authority:
        context.load_verify_locations(cadata=authority)
    connection = http.client.HTTPSConnection(proxy.hostname or "", proxy.port, timeout=_SECONDS, context=context)
    connection.set_tunnel(host, port, _headers(proxy))
    try:
        connection.connect()
    except ssl.SSLCertVerificationError as error:
        if error.verify_code in _UNKNOWN_AUTHORITY:
            raise NodeError(
                f"Through the proxy, {host} shows a certificate that is not trusted ({error.verify_message}). "
                "Set ringup_proxy_ca to the proxy's CA certificate",
                finding="proxy-certificate",
            ) from None
    except (OSError, http.client.HTTPException) as error:
        # A mirror need not speak TLS, so only a refused login counts.
        if "failed: 407" in str(error):
            raise _wrong_login(proxy) from None
    finally:
        connection.close()


def check(url: str, authority: str | None, wanted: Sequence[str], bypass: Sequence[str]) -> None:
    """Try the proxy, only with what the install will fetch: the `wanted` URLs and the node's package sources."""
    proxy = urlsplit(url)
    known = [*wanted, pip_config.of_root().get("index-url", ""), *(source.uri for source in apt_sources.site_sources())]
    targets = [one for one in map(urlsplit, known) if one.scheme in ("http", "https") and one.hostname not in bypass]
    plain, secure = (next((one for one in targets if one.scheme == scheme), None) for scheme in ("http", "https"))
    try:
        if reason := ports.accepts(proxy.hostname or "", proxy.port or 80, _SECONDS):
            raise OSError(reason)
        if plain:
            _plain(proxy, plain)
    except (OSError, http.client.HTTPException) as error:
        raise NodeError(
            f"The proxy {proxy.hostname}:{proxy.port} does not answer ({error}). Start it, or correct ringup_proxy",
            finding="proxy-unreachable",
        ) from None
    if target := secure or plain:
        _secure(proxy, target.hostname or "", (secure and secure.port) or 443, authority)
