"""Where the bridge listens."""

import errno
import socket
from ipaddress import ip_address

from dojo_trainers.core.errors import DojoError

LOOPBACK = "localhost"


def resolve(listen: str) -> list[str]:
    """The addresses to bind. Loopback is always covered, as Unity dials nothing else."""
    loopback = ["127.0.0.1", "::1"] if is_free("::1", 0) else ["127.0.0.1"]
    if listen == LOOPBACK:
        return loopback
    try:
        found = socket.getaddrinfo(listen.strip("[]"), None, type=socket.SOCK_STREAM)
    except (OSError, UnicodeError) as error:
        raise DojoError(
            f"--listen takes an address of this machine, without a port, not '{listen}'."
        ) from error
    hosts = [str(address[0]) for *_, address in found]
    if any(ip_address(host).is_unspecified for host in hosts):
        return hosts[:1]  # gRPC binds a wildcard for IPv4 and IPv6 alike
    return list(dict.fromkeys(loopback + hosts))


def check_free(host: str, port: int) -> None:
    """gRPC would neither say why it cannot bind, nor notice a rival that holds half of a wildcard."""
    try:
        _bind(host, port)
    except OverflowError:
        raise DojoError(f"There is no port {port}. Choose another --base-port.") from None
    except OSError as error:
        if error.errno != errno.EADDRINUSE:
            raise DojoError(f"Cannot listen on {endpoint(host, port)}: {error.strerror}.") from error
        raise DojoError(
            f"Port {port} is taken, most likely by another training run. End it, or change --base-port."
        ) from error


def endpoint(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def is_local(hosts: list[str]) -> bool:
    return all(ip_address(host).is_loopback for host in hosts)


def is_free(host: str, port: int) -> bool:
    try:
        _bind(host, port)
    except OSError:
        return False
    return True


def _bind(host: str, port: int) -> None:
    socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
