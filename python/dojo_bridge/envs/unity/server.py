"""A gRPC server with the protocol's one method, and one thread to handle it."""

import threading
from collections.abc import Callable
from concurrent.futures import Future
from functools import partial
from queue import SimpleQueue
from typing import Any

import grpc
import psutil

from dojo_bridge.envs import addresses
from dojo_bridge.wire import messages
from dojo_trainers.core.errors import DojoError

_OPTIONS = [
    *messages.PATIENT_OPTIONS,
    ("grpc.so_reuseport", 0),
    ("grpc.max_receive_message_length", -1),  # gRPC would refuse without telling us, so the handler checks
]


def is_connected(peer: str, port: int) -> bool:
    """Whether a caller, as gRPC names it, still holds its connection to our port. gRPC does not tell."""
    ends = port, int(peer.rpartition(":")[2])
    return any(
        each.status == psutil.CONN_ESTABLISHED and (each.laddr[1], each.raddr[1]) == ends
        for each in psutil.Process().net_connections("tcp")
    )


class ExchangeServer:
    def __init__(
        self,
        exchange: Callable[[bytes, grpc.ServicerContext], bytes],
        after_reply: Callable[[], None],
        hosts: list[str],
        port: int,
    ) -> None:
        for host in hosts:
            addresses.check_free(host, port)
        methods = {messages.METHOD: grpc.unary_unary_rpc_method_handler(exchange)}
        handler = grpc.method_handlers_generic_handler(messages.SERVICE, methods)
        self._executor = _DaemonExecutor(f"player-{port}", after_reply)
        self._server = grpc.server(self._executor, [handler], options=_OPTIONS)
        for host in hosts:
            try:
                self._server.add_insecure_port(addresses.endpoint(host, port))
            except RuntimeError as error:
                raise DojoError(f"Cannot listen on {addresses.endpoint(host, port)}.") from error
        self._executor.thread.start()
        self._server.start()

    def stop(self, grace_seconds: float) -> None:
        self._server.stop(grace_seconds).wait()
        self._executor.calls.put(None)


class _DaemonExecutor:
    """Python waits for a `ThreadPoolExecutor` before it exits, and a handler may wait for `step` for ever."""

    def __init__(self, name: str, after_call: Callable[[], None]) -> None:
        self._after_call = after_call
        self.calls: SimpleQueue[tuple[Future, Callable[[], Any]] | None] = SimpleQueue()
        self.thread = threading.Thread(target=self._work, name=name, daemon=True)

    def submit(self, function: Callable[..., Any], *arguments: Any) -> Future:
        future: Future = Future()
        self.calls.put((future, partial(function, *arguments)))
        return future

    def _work(self) -> None:
        for future, call in iter(self.calls.get, None):
            future.set_result(call())
            self._after_call()
