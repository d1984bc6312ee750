"""A leader that hands the work on and reports it, or a worker that does it."""

import os
import sys
from pathlib import Path

briefing, form = sys.stdin.read(), Path("form.txt")
assert not [name for name in os.environ if name.startswith("SQUADPOST_FORGE")]

# What the worker writes for the last thing that its pull request has come back with.
MENDS = {
    "The limit is too high": "The age is at most 120.\n",
    "Say it in years": "The age is at most 120 years.\n",
    "conflicts with its base": "Ages are whole numbers, at most 120 years.\n",
}
cause = max(MENDS, key=briefing.rfind)

if os.environ["SQUADPOST_AGENT_NAME"] == "forge-worker" and cause in briefing:
    assert ("<<<<<<<" in form.read_text()) == ("conflicts" in cause)
    form.write_text(MENDS[cause])
    print("It is mended.")
elif os.environ["SQUADPOST_AGENT_NAME"] == "forge-worker":
    form.write_text("The age is at most 130.\n")
    print("It is in form.txt.")
elif form.exists():
    print(f"Tell @eve: {form.read_text()}")
else:
    assert "It takes any age." in briefing
    print("@forge-worker please limit the age.")
