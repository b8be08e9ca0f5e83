"""Hosts in network namespaces, joined by a switch that delays each frame. It needs Linux, `ip` and root.

The namespaces have no route to anywhere else. As a script, this is the switch: not every kernel has netem.
"""

import os
import select
import socket
import subprocess
import sys
import time
from collections import deque
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import NamedTuple

_ALL_PROTOCOLS = 3
# With this option a frame comes with a header that lets it stay unsplit and without its checksum.
_SOL_PACKET, _PACKET_VNET_HDR, _HEADER_BYTES = 263, 15, 10
_SO_RCVBUFFORCE = 33


class Host(NamedTuple):
    namespace: str
    ip: str

    def command(self, *words: str) -> list[str]:
        return ["ip", "netns", "exec", self.namespace, *words]

    def unplug(self) -> None:
        _ip("-n", self.namespace, "link", "set", "eth0", "down")


@contextmanager
def hosts(count: int, delay_seconds: float) -> Iterator[list[Host]]:
    """The delay is that of each direction."""
    switch, *made = (Host(f"dojo-{os.getpid()}-{number}", f"10.77.0.{number}") for number in range(count + 1))
    ports = [f"port{number}" for number in range(count)]
    with ExitStack() as undo:
        for host in switch, *made:
            _ip("netns", "add", host.namespace)
            undo.callback(_ip, "netns", "delete", host.namespace)
        for host, port in zip(made, ports, strict=True):
            peer = ["peer", "name", port, "netns", switch.namespace]
            _ip("-n", host.namespace, "link", "add", "name", "eth0", "type", "veth", *peer)
            _ip("-n", host.namespace, "address", "add", f"{host.ip}/24", "dev", "eth0")
            for owner, device in (host, "lo"), (host, "eth0"), (switch, port):
                _ip("-n", owner.namespace, "link", "set", device, "up")
        command = switch.command(sys.executable, "-I", __file__, str(delay_seconds), *ports)
        undo.callback(undo.enter_context(subprocess.Popen(command)).kill)
        yield made


def _ip(*words: str) -> None:
    subprocess.run(["ip", *words], check=True)


def _open_port(name: str) -> socket.socket:
    port = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(_ALL_PROTOCOLS))
    port.setsockopt(_SOL_PACKET, _PACKET_VNET_HDR, 1)
    port.setsockopt(socket.SOL_SOCKET, _SO_RCVBUFFORCE, 2**24)
    port.bind((name, 0))
    return port


def _switch(delay_seconds: float, ports: list[socket.socket]) -> None:
    held: deque[tuple[float, socket.socket, bytes]] = deque()
    port_of: dict[bytes, socket.socket] = {}  # by hardware address
    while True:
        wait = max(held[0][0] - time.monotonic(), 0) if held else None
        for source in select.select(ports, [], [], wait)[0]:
            frame = source.recv(2**17)
            receiver, sender = (frame[_HEADER_BYTES + at : _HEADER_BYTES + at + 6] for at in (0, 6))
            port_of[sender], due = source, time.monotonic() + delay_seconds
            targets = [port_of[receiver]] if receiver in port_of else ports
            held += [(due, target, frame) for target in targets if target is not source]
        while held and held[0][0] <= time.monotonic():
            _, target, frame = held.popleft()
            with suppress(OSError):  # its host is unplugged
                target.send(frame)


if __name__ == "__main__":
    _switch(float(sys.argv[1]), list(map(_open_port, sys.argv[2:])))
