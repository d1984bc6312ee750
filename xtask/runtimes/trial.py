"""Runs the named trials of a real runtime on the mock model.

`cargo xtask runtimes` starts this in a network namespace that has nothing but loopback.
"""

import socket
import sys
import tempfile
from pathlib import Path

from budget import BudgetTrial
from confined import ConfinedTrial
from fallback import FallbackTrial
from live import LiveTrial
from night import NightTrial
from runner import RunnerTrial

TRIALS: dict[str, type[LiveTrial | RunnerTrial]] = {
    "runner": RunnerTrial,
    "confined": ConfinedTrial,
    "budget": BudgetTrial,
    "live": LiveTrial,
    "fallback": FallbackTrial,
    "night": NightTrial,
}


def main() -> None:
    if [name for _, name in socket.if_nameindex()] != ["lo"]:
        sys.exit(
            "This runs only where there is no network: use `cargo xtask runtimes`."
        )
    runtime, modules, *named = sys.argv[1:]
    for name in named:
        print(f"{runtime}, {name}:", flush=True)
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
            try:
                TRIALS[name](runtime, Path(modules), Path(home)).run()
            except BaseException:
                print(Path(home, "log").read_text()[-4000:], file=sys.stderr)
                raise


if __name__ == "__main__":
    main()
