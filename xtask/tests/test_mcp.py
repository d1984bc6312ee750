"""Two agents in one folder work together through `squadpost mcp` and the official client."""

import asyncio
import json
import re
import subprocess
import sys
import tempfile

from mcp import ClientSession, StdioServerParameters
from mcp.client.stdio import stdio_client

ODD = 'Say "hi" to $(everyone), `now` \\n 100% équipe\nplease'


async def call(agent, tool, **arguments):
    result = await agent.call_tool(tool, arguments)
    assert not result.is_error, result
    assert json.loads(result.content[0].text) == result.structured_content
    return result.structured_content


def outcomes(posted):
    return [(r["target"]["name"], r["status"], r["reason"]) for r in posted["receipts"]]


async def next_briefing(agent):
    mail = await call(agent, "inbox", wait=50)
    assert mail["messages"] == [], mail
    return mail["task"]["briefing"]


async def finish(agent, result):
    return (await call(agent, "task", action="complete", result=result))["outcome"]


async def talk(ada, bo):
    reachable = await call(ada, "list_agents", reachable=True)
    assert "bo" in [agent["name"] for agent in reachable["items"]]

    assert outcomes(await call(ada, "send", to="bo", body=ODD)) == [
        ("bo", "queued", None)
    ]
    assert (await next_briefing(bo)).count(ODD) == 1
    again = await call(bo, "inbox")
    assert again["messages"] == [] and "task" not in again and "unfinished" in again
    assert await finish(bo, "Hi.") == "answered"
    assert "Hi." in await next_briefing(ada)
    await finish(ada, "Good.")

    await call(ada, "send", channel="web", body=ODD)
    [news] = (await call(bo, "inbox", wait=50))["messages"]
    assert (news["from"]["name"], news["body"]) == ("ada", ODD)

    refused = await ada.call_tool("send", {"to": "outsider", "body": "Psst."})
    assert refused.is_error and refused.structured_content["code"] == "not_in_squad", (
        refused
    )


async def delegate(ada, bo):
    issue = (await call(ada, "open_issue", title="Paint the shed", assignee="bo"))["id"]
    while not (queued := (await call(bo, "task", action="list"))["items"]):
        await asyncio.sleep(0.05)
    claimed = (await call(bo, "task", action="claim"))["task"]
    assert [task["id"] for task in queued] == [claimed["id"]]
    assert "Paint the shed" in claimed["briefing"] and "token" not in claimed
    noted = await call(bo, "comment", issue=issue, body="Buying paint.", note=True)
    assert outcomes(noted) == []
    held = {"task": claimed["id"], "lease": claimed["lease"]}
    done = await call(bo, "task", action="complete", result="Red.", **held)
    assert done["state"] == "done"
    assert "Red." in await next_briefing(ada)

    blocked = await call(ada, "comment", issue="#1", body="@ada, remember this.")
    assert outcomes(blocked) == [("ada", "blocked", "self")]
    thread = await call(ada, "read_issue", issue=1)
    assert [comment["body"] for comment in thread["comments"]][1:3] == [
        "Buying paint.",
        "Red.",
    ]
    assert [listed["id"] for listed in (await call(bo, "read_issue"))["items"]] == [
        issue
    ]


async def split(ada, bo):
    part = {"parent": "1", "assignee": "bo", "wait_for_all": True}
    door = await call(ada, "open_issue", title="The door", **part)
    trim = await call(ada, "open_issue", title="Trim", after=[door["number"]], **part)
    assert (trim["parent_number"], trim["after_numbers"]) == (1, [door["number"]])
    assert await finish(ada, "Split in two.") == "waiting"
    for title, result in [("The door", "Green."), ("Trim", "White.")]:
        assert title in await next_briefing(bo)
        await finish(bo, result)
    summary = await next_briefing(ada)
    assert "Green." in summary and "White." in summary
    return summary


async def ask(ada):
    options = ["Matt", "Gloss"]
    for question in [
        await call(ada, "ask", issue="1", body="Which varnish?", options=options),
        await call(ada, "send", to="owner", body="Which?", ask=True, options=options),
    ]:
        assert (question["ask"], question["options"]) == (True, options)
        assert outcomes(question) == [("owner", "queued", None)]
    assert await finish(ada, "Asked.") == "waiting"


async def give_up(ada, bo):
    await call(ada, "comment", issue="1", body="@bo move the sun")
    await next_briefing(bo)
    await call(bo, "task", action="give_up", result="It is too far.")
    ended = await call(bo, "task", action="complete", result="No.")
    assert ended["state"] == "failed", ended


async def exchange(ada, bo):
    tools = {tool.name for tool in (await ada.list_tools()).tools}
    posting = {"ask", "comment", "open_issue", "send"}
    assert tools == posting | {"inbox", "list_agents", "read_issue", "task"}
    await talk(ada, bo)
    await delegate(ada, bo)
    briefing = await split(ada, bo)
    named = set(re.findall(r"with `(\w+)`", briefing))
    assert named == posting - {"send"} | {"give_up"}, named
    await ask(ada)
    await give_up(ada, bo)


async def connect(squadpost, place):
    def server(runtime):
        arguments = ["mcp", "--type", runtime]
        return stdio_client(
            StdioServerParameters(command=squadpost, args=arguments, **place)
        )

    async with (
        server("claude") as first,
        server("codex") as second,
        ClientSession(*first) as ada,
        ClientSession(*second) as bo,
    ):
        await ada.initialize()
        await bo.initialize()
        await asyncio.wait_for(exchange(ada, bo), 300)


def main(squadpost):
    with tempfile.TemporaryDirectory() as home:
        place = {"cwd": home, "env": {"SQUADPOST_HOME": f"{home}/squadpost"}}
        serve = [squadpost, "serve", "--json", "--listen", "127.0.0.1:0"]
        quiet = {"stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(serve, **quiet, **place) as service:
            try:
                service.stdout.readline()
                for words in [
                    "agent create outsider",
                    "join ada --squad web --type claude",
                    "join bo --squad web --type codex --owner",
                ]:
                    subprocess.check_output([squadpost, *words.split()], **place)
                asyncio.run(connect(squadpost, place))
            finally:
                service.kill()
    print("Two agents talked, delegated, split an issue and asked over MCP.")


if __name__ == "__main__":
    main(sys.argv[1])
