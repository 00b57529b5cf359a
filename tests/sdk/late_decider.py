"""Has no decider for two offers of a call, then refuses it. Prints its port, then what it saw.

With `slow`, it first has a decider that never answers, and says so, until the link is cut.
"""

import asyncio
import json
import sys

from agent_phonon import PhononDevice, PhononServer


async def main(prompt: str, pace: str) -> None:
    devices = asyncio.Queue()
    server = PhononServer()
    server.on_device(devices.put)
    print(await server.listen(), flush=True)

    async def ponder(_hook, _session):
        print("deciding", flush=True)
        await asyncio.Event().wait()

    async def refuse(_hook, _session):
        return "abort"

    answers, handle = [], PhononDevice._handle_inbound

    async def record(device, method, params):
        answer = await handle(device, method, params)
        if method == "hook.fired":
            answers.append(answer)
            if len(answers) == 2:
                device.set_hook_decider(refuse)
        return answer

    PhononDevice._handle_inbound = record
    device = await devices.get()
    if pace == "slow":
        device.set_hook_decider(ponder)
    project = (await device.project_create("demo"))["project"]
    session = await device.create_session(
        project["projectId"], "claude-code", "default"
    )
    await session.send(prompt)
    if pace == "slow":
        device = await devices.get()
    while True:
        page = await device.call("session.events", {"sessionId": session.session_id})
        if ends := [event["status"] for event in page["events"] if event.get("final")]:
            print(json.dumps({"answers": answers, "ends": ends}), flush=True)
            return
        await asyncio.sleep(0.05)


asyncio.run(main(*sys.argv[1:]))
