"""The manual's recipe for a cluster, as it is written there, on two hosts in network namespaces."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

import psutil

from benchmarks.nodes import require
from benchmarks.runs import command, example
from benchmarks.workers.network import Host, hosts

MANUAL = Path(__file__).parents[3] / "docs/guides/scaling.md"


def follow_the_recipe() -> None:
    blocks = re.findall(r"```sh\n(.*?)```", MANUAL.read_text().partition("## Clusters")[2], re.DOTALL)
    make_token, prepare, (start_head, start_node, _) = blocks[0], blocks[1], blocks[2].splitlines()
    user = f"dojo{os.getpid()}"
    with hosts(2, 0) as (head, node), TemporaryDirectory() as homes:

        def shell(host: Host, script: str, *arguments: str) -> subprocess.CompletedProcess[str]:
            (home := Path(homes, host.ip)).mkdir(exist_ok=True)
            path = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
            return subprocess.run(
                host.command(
                    "sh", "-ec", script.replace("FIRST", head.ip).replace("OTHER", node.ip), "sh", *arguments
                ),
                env={**os.environ, "HOME": str(home), "USER": user, "PATH": path},
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                text=True,
            )

        try:
            require(shell(head, make_token).returncode == 0, "a token was made")
            shutil.copytree(Path(homes, head.ip, ".ray"), Path(homes, node.ip, ".ray"))
            for host, start in (head, start_head), (node, start_node):
                started = shell(host, prepare + start)
                require(
                    started.returncode == 0, f"Ray runs on {host.ip}{started.stdout * started.returncode}"
                )
            require(Path(f"/tmp/ray-{user}").stat().st_mode & 0o777 == 0o700, "its folder is private")

            config, flags = (
                example("ppo", "3DBall", max_steps=100_000),
                ["--workers=2", f"--address={head.ip}:6379"],
            )
            train = command("workers-recipe", config, "ball", agents=12, flags=flags)
            trained = shell(head, prepare + '"$@"', *train)
            print(trained.stdout)
            on_both = all(f" on {host.ip} (node " in trained.stdout for host in (head, node))
            require(trained.returncode == 0 and on_both, "it trained with a worker on each host")
        finally:
            for host in head, node:
                for pid in subprocess.check_output(["ip", "netns", "pids", host.namespace]).split():
                    with suppress(psutil.NoSuchProcess):
                        psutil.Process(int(pid)).kill()
            shutil.rmtree(f"/tmp/ray-{user}", ignore_errors=True)
