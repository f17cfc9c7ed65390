"""Which machines may reach the app, and whose word it takes for who a visitor is."""

from ipaddress import IPv6Address, ip_address

from workbench.errors import WorkbenchError
from workbench.settings import Access


def check_exposure(address: str | None, access: Access) -> None:
    """Refuse to be reachable from other machines without a login."""
    if access.login == "none" and not _is_loopback(address):
        raise WorkbenchError(
            f"Serving on {address or 'every address'} would open the workspace to anyone on the "
            "network. Set up a login under [access] in settings.toml, or use 127.0.0.1."
        )


def check_proxy(peer: str | None, access: Access) -> None:
    """Refuse a connection that comes neither from this machine nor from a listed proxy.

    `peer` is `st.context.ip_address`, which is None for 127.0.0.1 and ::1.
    """
    if peer is not None and not _is_trusted(peer, access):
        raise WorkbenchError(
            f"Open the app through its proxy. This connection came from {peer}, which is not "
            "among the `proxies` under [access] in settings.toml."
        )


def _is_trusted(peer: str, access: Access) -> bool:
    try:
        address = ip_address(peer)
    except ValueError:
        return False
    if isinstance(address, IPv6Address):  # a server on "::" sees 10.0.0.5 as ::ffff:10.0.0.5
        address = address.ipv4_mapped or address
    return str(address) in ("127.0.0.1", "::1") or any(address in net for net in access.proxies)


def _is_loopback(address: str | None) -> bool:
    try:
        return address == "localhost" or ip_address(address or "").is_loopback
    except ValueError:
        return False
