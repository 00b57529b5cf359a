"""Records the data that a released binary leaves when it is killed in the middle of its work.

    python tests/releases/record.py PHONOND FAKE_CLAUDE tests/releases/VERSION

It needs the `websockets` package, which the SDK's environment has. A recording is never edited.
"""

import json
import sqlite3
import subprocess
import sys
import tempfile
import time
import urllib.request
from contextlib import closing
from pathlib import Path
from queue import Queue
from threading import Event, Thread

from websockets.sync.server import serve

CONFIG = """data_dir = "data"
workspace_root = "projects"
detect_agents = false
http = {{ listen = "127.0.0.1:0", token = "{token}" }}
agents = [{{ kind = "claude-code", command = "{agent}" }}]
servers = [{{ name = "work", url = "ws://{host}", device_key = "key" }}]
"""
TOKEN = "token-of-the-recording"
AGENT = {"agent": "claude-code", "model": "default"}
SKILL = "---\nname: tea\ndescription: Brews tea\n---\nSteep for three minutes.\n"
REPLIES = {
    "Take your time": [{"say": "Half way"}, {"hold": "killed"}],
    "Remember": [{"say": "Noted"}],
    "Draft": [{"say": "A draft"}],
}


class Device:
    """A connection that acks nothing."""

    def __init__(self, socket):
        self.socket, self.events = socket, []
        hello = json.loads(socket.recv())
        self.send(id=hello["id"], result={"protocolVersion": "0.1.0", "tenantId": "t"})

    def send(self, **message):
        self.socket.send(json.dumps({"jsonrpc": "2.0", **message}))

    def call(self, method, **params):
        self.send(id=1, method=method, params=params)
        while "method" in (message := json.loads(self.socket.recv(30))):
            if message["method"] == "stream.event":
                self.events.append(message["params"])
        assert "result" in message, message
        return message["result"]

    def until(self, method, holds, **params):
        while not holds(self.call(method, **params)):
            time.sleep(0.05)

    def said(self, session, text):
        self.until(
            "session.events", lambda page: text in json.dumps(page), sessionId=session
        )


def work(device, root):
    project = device.call("project.create", name="shop", git=False)["project"]
    project = project["projectId"]
    device.call("env.set", scope="global", name="SHOP_TOKEN", value="s3cret")
    source = {"kind": "inline", "files": {"SKILL.md": SKILL}}
    skill = {"name": "tea", "scope": "project", "projectId": project, "source": source}
    device.call("skill.install", agent="claude-code", **skill)

    idle, busy, ended = (
        device.call("session.create", project=project, **AGENT)["sessionId"]
        for _ in range(3)
    )
    first = {"input": "Remember the number 4319", "clientRequestId": "first"}
    done = device.call("session.send", sessionId=idle, **first)["turnId"]
    device.said(idle, "completed")
    context = [{"role": "user", "content": "The shop opens at nine"}]
    device.call("session.inject", sessionId=idle, context=context)
    device.call("session.terminate", sessionId=ended)
    cut, queued = (
        device.call("session.send", sessionId=busy, input=text)["turnId"]
        for text in ("Take your time", "Then sweep up")
    )
    device.said(busy, "Half way")

    nodes = [
        {"nodeId": "a", "input": "Draft a letter", **AGENT},
        {"nodeId": "b", "input": "Take your time", "dependsOn": ["a"], **AGENT},
    ]
    plan = {"mode": "dag", "nodes": nodes, "finalNodeId": "b"}
    workflow = device.call("workflow.run", project=project, plan=plan)["workflowId"]
    device.until(
        "session.list",
        lambda _: any(event.get("nodeId") == "b" for event in device.events),
    )

    trigger = {"kind": "cron", "expr": "0 9 1 1 *", "tz": "Europe/Berlin"}
    target = {"project": project, "prompt": "Draft the report", **AGENT}
    schedule = device.call(
        "schedule.create", name="yearly", trigger=trigger, target=target
    )["schedule"]["id"]
    run = device.call("schedule.trigger", scheduleId=schedule)["runId"]
    device.until("run.get", lambda got: got["run"]["status"] == "success", runId=run)

    gated = {
        "goal": "Greet",
        "config": {"requirePlanApproval": True},
        "workflow": {"steps": [{"index": 0, "description": "Wave at the door"}]},
    }
    url = json.loads((root / "data/http.json").read_text())["url"]
    request = urllib.request.Request(
        f"{url}/api/agent/run",
        json.dumps(gated).encode(),
        {"Authorization": f"Bearer {TOKEN}", "Content-Type": "application/json"},
    )
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    plan_run = json.load(direct.open(request))["runId"]
    time.sleep(3)  # The audit trail is stored within two seconds.
    return {
        "project": project,
        "sessions": {"idle": idle, "busy": busy, "ended": ended},
        "turns": {"done": done, "cut": cut, "queued": queued},
        "workflow": workflow,
        "schedule": schedule,
        "run": run,
        "planRun": plan_run,
    }


def describe(path):
    if path.is_symlink():
        return {"link": str(path.readlink())}
    if path.is_dir():
        return "directory"
    if path.name == "secret.key":
        return {"hex": path.read_bytes().hex()}
    return {"text": path.read_text()}


def main(binary, agent, into, root):
    sockets, finished = Queue(), Event()
    server = serve(lambda s: (sockets.put(s), finished.wait()), "127.0.0.1", 0)
    Thread(target=server.serve_forever, daemon=True).start()
    host = f"127.0.0.1:{server.socket.getsockname()[1]}"
    (root / "config.toml").write_text(
        CONFIG.format(token=TOKEN, agent=agent, host=host)
    )
    rules = [{"needle": k, "once": False, "steps": v} for k, v in REPLIES.items()]
    (fake := root / "home/.fake-claude").mkdir(parents=True)
    setup = {"logged_out": False, "at_launch": [], "rules": rules}
    (fake / "setup.json").write_text(json.dumps(setup))
    env = {"HOME": root / "home", "PATH": "/usr/bin:/bin"}
    daemon = subprocess.Popen([binary, "--config", root / "config.toml"], env=env)
    try:
        ids = work(Device(sockets.get(timeout=30)), root)
    finally:
        daemon.kill()
        daemon.wait()
        finished.set()
        (fake / "gates").mkdir(exist_ok=True)
        (fake / "gates/killed").touch()

    time.sleep(1)  # The agents that were left behind see the gate, and exit.
    with closing(sqlite3.connect(root / "data/phonond.db")) as db:
        (version,) = db.execute("PRAGMA user_version").fetchone()
        settings = ["PRAGMA foreign_keys = OFF;", "PRAGMA auto_vacuum = INCREMENTAL;"]
        lines = [*settings, *db.iterdump(), f"PRAGMA user_version = {version};"]
    files = {
        str(path.relative_to(root)): describe(path)
        for top in ("data", "projects")
        for path in sorted((root / top).rglob("*"))
        if not path.name.startswith(("phonond.db", "http.json", "lock"))
    }
    into.mkdir(exist_ok=True)
    for name, text in [
        ("phonond.sql", "\n".join(lines)),
        ("manifest.json", json.dumps({"ids": ids, "files": files}, indent=2)),
    ]:
        text = text.replace(str(root), "{{root}}").replace(host, "{{host}}")
        (into / name).write_text(text + "\n")


with tempfile.TemporaryDirectory() as scratch:
    main(*(Path(arg).resolve() for arg in [*sys.argv[1:], scratch]))
