"""Who is let in."""

import hmac
import ipaddress
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from tabq_engine.errors import Forbidden, Unauthenticated


@dataclass(frozen=True)
class Access:
    """The checks on a request. Each raises if the request may not go on."""

    token: str | None = field(default=None, repr=False)
    hosts: Collection[str] = ()  # names that browsers may know this server by, besides localhost

    def check_token(self, authorization: str) -> None:
        """If the server has a token, the Authorization header must carry it."""
        if not self.token:
            return
        scheme, _, offered = authorization.partition(" ")
        matches = hmac.compare_digest(offered.encode(), self.token.encode())
        if scheme.lower() != "bearer" or not matches:
            raise Unauthenticated(
                "the token is missing or wrong; set TABQ_TOKEN, or send Authorization: Bearer TOKEN"
            )

    def check_host(self, host: str) -> None:
        """Without a token, a site could point its own name at this server and then read it."""
        name = _host_name(f"//{host}")
        if not (self.token or name == "localhost" or name in self.hosts or _address(name)):
            raise Forbidden("this server isn't known by that Host; start it with --allow-host NAME")

    def check_origin(self, headers: Mapping[str, str]) -> None:
        """A browser says which site a request comes from, and only our own page may ask."""
        origin, ours = headers.get("origin"), headers.get("host")
        is_foreign = (
            origin and origin.partition("://")[2] != ours and _host_name(origin) not in self.hosts
        )
        if is_foreign or headers.get("sec-fetch-site") in ("cross-site", "same-site"):
            raise Forbidden("pages of other sites may not use this server")


def is_loopback(host: str) -> bool:
    """Whether only this machine can reach a server that listens on the host."""
    address = _address(host)
    return host == "localhost" or (address is not None and address.is_loopback)


def _address(text: str) -> ipaddress.IPv4Address | ipaddress.IPv6Address | None:
    try:
        return ipaddress.ip_address(text)
    except ValueError:
        return None


def _host_name(url: str) -> str:
    try:
        return urlsplit(url).hostname or ""
    except ValueError:
        return ""
