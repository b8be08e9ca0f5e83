"""Unity's gRPC sends even `localhost` through a proxy that the environment names, and so finds no trainer."""

import os
import sys

_PROXIES = ("grpc_proxy", "https_proxy", "http_proxy")  # gRPC reads no upper-case names, except on Windows


def proxy_bypass() -> dict[str, str]:
    """The variables to set so that a player dials this machine directly. Empty if it does already."""
    if not any(map(os.environ.get, _PROXIES)):
        return {}
    bypass = {}
    for name in ["no_proxy", *(["no_grpc_proxy"] if "no_grpc_proxy" in os.environ else [])]:
        hosts = os.environ.get(name, "")
        if "localhost" not in hosts.split(","):
            hosts = hosts or os.environ.get(name.upper(), "")
            bypass[name.upper() if sys.platform == "win32" else name] = f"localhost,{hosts}".rstrip(",")
    return bypass


def editor_advice() -> str:
    """Only the user can change the Editor's environment. It most likely has the variables that we have."""
    return (
        "A proxy is set in this environment, and Unity would send its connection to the trainer there. "
        f"Add localhost to the variable {' and '.join(names)}, then restart Unity Hub and the Editor."
        if (names := proxy_bypass())
        else ""
    )
