"""Runs each argument as a turn of one session. Prints its port, then what it saw as JSON."""

import asyncio
import json
import sys

from agent_phonon import PhononServer


async def main(prompts: list[str]) -> None:
    devices = asyncio.Queue()
    server = PhononServer()
    server.on_device(devices.put)
    print(await server.listen(), flush=True)
    device = await devices.get()

    hooks = []

    async def approve(hook, _session):
        hooks.append(hook["hookType"])
        return "continue"

    device.set_hook_decider(approve)
    project = (await device.project_create("demo"))["project"]
    session = await device.create_session(
        project["projectId"], "claude-code", "default", verbosity="tools"
    )
    turns = []
    for prompt in prompts:
        await session.send(prompt)
        turns.append([event async for event in session.stream()])
    await session.terminate()
    print(json.dumps({"turns": turns, "hooks": hooks}), flush=True)
    await server.close()


asyncio.run(main(sys.argv[1:]))
