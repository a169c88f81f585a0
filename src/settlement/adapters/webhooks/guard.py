"""Which URLs and addresses a webhook may reach. Without this, an endpoint could be any machine behind our firewall."""

import re
from collections.abc import Collection, Sequence
from ipaddress import IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from settlement.domain.errors import Invalid

MAX_URL_LENGTH = 2000
_UNICAST = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Some releases of Python take these for public. The last two carry an IPv4 address inside.
_RESERVED = [ip_network(each) for each in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "2002::/16")]
_NAME = re.compile(r"([a-z0-9_-]{1,63}\.)*[a-z0-9_-]{1,63}\.?")
# A resolver reads 2130706433 and 0x7f.1 as addresses too.
_NUMBER = re.compile(r"[0-9]+|0x[0-9a-f]*")


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if address in _NAT64:
            return is_public(str(ip_address(address.packed[-4:])))
        if address not in _UNICAST:
            return False
    return address.is_global and not address.is_multicast and not any(address in each for each in _RESERVED)


class AddressGuard:
    def __init__(self, private_hosts: Collection[str]) -> None:
        self._private_hosts = {host.lower().strip("[]") for host in private_hosts}

    def host_of(self, url: str) -> str:
        """Raises `Invalid` for what the URL itself shows to be wrong."""
        malformed = Invalid("url", "must look like https://shop.example/webhooks, in plain ASCII")
        try:
            parts = urlsplit(url)
            host, port = parts.hostname or "", parts.port
            literal = ":" in host or _NUMBER.fullmatch(host.rstrip(".").rpartition(".")[2])
            if literal:
                ip_address(host)
        except ValueError:
            raise malformed from None
        plain = len(url) <= MAX_URL_LENGTH and re.fullmatch(r"[!-\[\]-~]+", url) and port != 0
        if not (plain and parts.scheme in ("http", "https") and (literal or _NAME.fullmatch(host))):
            raise malformed
        if "@" in parts.netloc:
            raise Invalid("url", "must not hold a user name or password: the signature proves who is calling")
        if host not in self._private_hosts:
            if parts.scheme != "https":
                raise Invalid("url", "must start with https://", code="endpoint_not_public")
            if host.rstrip(".").rpartition(".")[2] == "localhost":
                raise _not_public(host)
            self.check_addresses(host, [host] if literal else [])
        return host

    def check_addresses(self, host: str, addresses: Sequence[str]) -> None:
        """One address that is not public refuses them all."""
        if host not in self._private_hosts and not all(map(is_public, addresses)):
            raise _not_public(host)


def _not_public(host: str) -> Invalid:
    return Invalid("url", "{host} is not on a public address", code="endpoint_not_public", host=host)
