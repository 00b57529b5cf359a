"""Runs a workflow and answers its reviews, both given as JSON. Prints its port, then what it saw."""

import asyncio
import json
import sys

from agent_phonon import PhononServer


async def main(params: dict, reviews: list[dict]) -> None:
    devices = asyncio.Queue()
    server = PhononServer()
    server.on_device(devices.put)
    print(await server.listen(), flush=True)
    device = await devices.get()

    events, forms, ended = [], [], asyncio.Event()

    def note(event: dict) -> None:
        events.append(event)
        if event["type"] == "workflow.status" and event["status"] not in (
            "queued",
            "running",
        ):
            ended.set()

    def review(request: dict) -> dict:
        forms.append(request["form"]["title"])
        return {
            "requestId": request["requestId"],
            "action": "submit",
            "values": reviews.pop(0),
        }

    device.set_workflow_event_handler(note)
    device.set_interaction_handler(review)
    project = (await device.project_create("demo"))["project"]
    workflow = await device.workflow_run(project=project["projectId"], **params)
    await ended.wait()
    status = await device.workflow_status(workflow["workflowId"])
    print(json.dumps({"status": status, "events": events, "forms": forms}), flush=True)
    await server.close()


asyncio.run(main(*map(json.loads, sys.argv[1:])))
