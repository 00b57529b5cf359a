"""A server that sees one turn through, whatever happens to the link or to itself.

    pip install agent-phonon-sdk
    DEVICE_KEY=secret python examples/server.py "Say hello"
    echo secret | phonond server add example ws://127.0.0.1:8787

Kill it in the middle of the reply and run it again: it goes on where it stopped.
"""

import argparse
import asyncio
import base64
import hmac
import json
import os
import sys
import uuid
from collections.abc import AsyncIterator
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from agent_phonon import PhononDevice, PhononServer, PhononSession
from agent_phonon.rpc import RpcError
from websockets import ConnectionClosed

Json = dict[str, Any]


@dataclass
class Job:
    """What must outlast this process. A real server keeps it in its database."""

    id: str
    agent: str
    prompt: str
    attachments: list[Json]
    session_id: str | None = None
    next_seq: int = 0

    def save(self, file: Path) -> None:
        draft = file.with_suffix(".draft")
        draft.write_text(json.dumps(asdict(self)))
        draft.replace(file)


def attachment(file: Path) -> Json:
    content = base64.b64encode(file.read_bytes()).decode()
    return {"name": file.name, "contentBase64": content}


async def authenticate(device_id: str, key: str | None) -> str | None:
    is_known = hmac.compare_digest((key or "").encode(), os.environb[b"DEVICE_KEY"])
    return "example" if is_known else None


async def decide(hook: Json, session: PhononSession | None) -> tuple[str, str]:
    """Refuses shell commands. The SDK reads nothing while this runs, so it must be quick."""
    if hook["hookType"] == "pre_command":
        return "abort", "this server allows no shell commands"
    return "continue", ""


async def open_session(device: PhononDevice, job: Job) -> PhononSession:
    if job.session_id:
        # The SDK drops the events of a session that this connection did not create,
        # and has no public way to attach one.
        session = PhononSession(device, job.session_id)
        device._sessions[job.session_id] = session
        return session
    # With a clientRequestId, a request that is sent again gets its first result.
    made = await device.project_create(f"example-{job.id}", clientRequestId=job.id)
    project = made["project"]["projectId"]
    return await device.create_session(
        project, job.agent, "default", clientRequestId=job.id
    )


async def events_from(session: PhononSession, seq: int) -> AsyncIterator[Json]:
    """The stored events, then the live ones. The two may overlap.

    The SDK acks an event before we have handled it, so after a crash of ours the
    device's replay alone could leave a gap.
    """
    while True:
        query = {"sessionId": session.session_id, "afterSeq": seq - 1}
        page = await session.device.call("session.events", query)
        for event in page["events"]:
            yield event
        if "nextSeq" not in page:
            break
        seq = page["events"][-1]["seq"] + 1
    async for event in session.stream():
        yield event


async def run(device: PhononDevice, job: Job, file: Path) -> Json:
    """Takes the job up on a new connection, and gives its turn's last event."""
    # The decider and the session are set before anything is awaited: a waiting
    # approval and the replay come right after the welcome.
    device.set_hook_decider(decide)
    session = await open_session(device, job)
    job.session_id = session.session_id
    job.save(file)
    await session.send(job.prompt, attachments=job.attachments, clientRequestId=job.id)
    async for event in events_from(session, job.next_seq):
        if event["seq"] < job.next_seq:
            continue
        if event.get("final"):
            return event
        if event["type"] == "message":
            print(event["text"], end="", flush=True)
        job.next_seq = event["seq"] + 1
        job.save(file)
    raise AssertionError("a stream ends with a final event")


async def main(job: Job, file: Path, port: int) -> Json:
    ended: asyncio.Future[Json] = asyncio.get_running_loop().create_future()
    attempt: asyncio.Task[Any] | None = None

    async def on_device(device: PhononDevice) -> None:
        nonlocal attempt
        # The stream of a lost connection never ends by itself.
        if attempt:
            attempt.cancel()
        attempt = asyncio.current_task()
        try:
            ended.set_result(await run(device, job, file))
        except (ConnectionError, ConnectionClosed):
            pass  # The device dials again.
        except RpcError as refusal:
            ended.set_exception(refusal)

    server = PhononServer(port=port, authenticate=authenticate)
    server.on_device(on_device)
    print(f"Listening on ws://127.0.0.1:{await server.listen()}", flush=True)
    await asyncio.wait([ended])
    file.unlink()
    await server.close()
    return ended.result()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Runs one turn on a phonond device.")
    parser.add_argument("prompt")
    parser.add_argument("--agent", default="claude-code")
    parser.add_argument("--attach", type=Path, action="append", default=[])
    parser.add_argument("--port", type=int, default=8787)
    parser.add_argument("--state", type=Path, default=Path("job.json"))
    args = parser.parse_args()
    if "DEVICE_KEY" not in os.environ:
        parser.error("set DEVICE_KEY to the key that the device must show")
    if args.state.exists():
        job = Job(**json.loads(args.state.read_text()))
    else:
        attachments = [attachment(file) for file in args.attach]
        job = Job(uuid.uuid4().hex[:12], args.agent, args.prompt, attachments)
        job.save(args.state)
    end = asyncio.run(main(job, args.state, args.port))
    print(f"\n[{end['status']}] {end.get('message', '')}".rstrip())
    if (cost := end.get("usage", {}).get("costUsd")) is not None:
        print(f"It cost ${cost:.4f}")
    sys.exit(end["status"] != "completed")
