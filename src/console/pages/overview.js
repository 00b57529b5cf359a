// The daemon at a glance: links, running turns and agents.

import { get, path } from "../api/client.js";
import { loadWaiting } from "../api/waiting.js";
import { h } from "../lib/dom.js";
import { bytes, count, date, dotted, duration, number } from "../lib/format.js";
import { icon } from "../ui/icons.js";
import {
  callout,
  code,
  empty,
  facts,
  heading,
  line,
  linkButton,
  page,
  projectName,
  row,
  rows,
  section,
} from "../ui/layout.js";
import { live } from "../ui/live.js";
import { badge, statusIcon } from "../ui/status.js";

/** @import { DiscoveryAgentDescriptor, Link, RunningTurn, Session, Status } from "../api/types.js" */
/** @import { Waiting } from "../api/waiting.js" */

/** @param {AbortSignal} signal */
export function overviewPage(signal) {
  // Apart, because the first look at the agents waits for their probes.
  return page(
    live(signal, load, daemon),
    section(
      "Agents",
      live(signal, () => get("/api/agents"), agentList),
    ),
  );
}

/** @typedef {[Status, { sessions: Session[] }, Waiting]} Answers */

/** @type {() => Promise<Answers>} */
const load = () => Promise.all([get("/api/status"), get("/api/sessions", { status: "running" }), loadWaiting()]);

/** @param {Answers} answers */
function daemon([status, { sessions }, { total: waiting, blocked }]) {
  const { deviceId, version, startedAt, links, runningTurns } = status;
  const known = new Map(sessions.map((session) => [session.sessionId, session]));
  const turns = runningTurns.map((turn) => turnRow(turn, known.get(turn.sessionId), blocked.has(turn.sessionId)));
  const connected = links.filter(({ state }) => state === "connected");
  const noServer = [
    "Chat and runs work without one. To let a server use this machine, run ",
    code("phonond server add"),
    ".",
  ];
  return [
    heading("Overview", {
      about: dotted(deviceId, `version ${version}`, `up ${duration(startedAt)}`),
      actions: [linkButton("Usage", "#/usage"), linkButton("New chat", "#/chat", "primary")],
    }),
    waiting > 0 &&
      callout(
        "warning",
        `${count(waiting, "request")} waiting for an answer.`,
        linkButton("Review", "#/approvals", "small"),
      ),
    facts([
      ["Servers connected", `${connected.length} of ${links.length}`],
      ["Turns running", number(runningTurns.length)],
      ["Events to deliver", number(links.reduce((sum, { backlog }) => sum + backlog.events, 0))],
    ]),
    section("Servers", links.length ? rows(links.map(linkRow)) : empty("server", "No server yet", noServer)),
    section("Running now", turns.length ? rows(turns) : h("p", { class: "card row about" }, "No agent is at work.")),
  ];
}

/** @param {Link} link */
function linkRow({ name, url, state, since, lastError, backlog }) {
  const behind = backlog.events
    ? `${count(backlog.events, "event")} (${bytes(backlog.bytes)}) to deliver`
    : "nothing to deliver";
  return row({
    key: name,
    lead: icon("server"),
    title: name,
    about: [dotted(url, behind), state !== "connected" && lastError && h("p", { class: "failure" }, lastError)],
    aside: [h("span", { title: date(since) }, `for ${duration(since)}`), badge(state)],
  });
}

/** @type {(turn: RunningTurn, session: Session | undefined, isHeldUp: boolean) => HTMLElement} */
function turnRow({ tenant, sessionId, turnId, agent, model, startedAt }, session, isHeldUp) {
  return row({
    key: `${sessionId} ${turnId}`,
    href: path`#/sessions/${sessionId}`,
    lead: statusIcon(isHeldUp ? "waiting" : "running"),
    title: session?.title ?? sessionId,
    about: line(tenant, agent, model, session && projectName(session.projectDir)),
    aside: [duration(startedAt), isHeldUp && badge("waiting")],
  });
}

/** @param {{ agents: DiscoveryAgentDescriptor[] }} answer */
function agentList({ agents }) {
  if (agents.length) return rows(agents.map(agentRow));
  const advice = ["Install Claude Code, Codex or another agent. ", code("phonond doctor"), " says what is missing."];
  return empty("agent", "No agent found", advice);
}

/** @param {DiscoveryAgentDescriptor} agent */
function agentRow({ agentId, displayName, available, unavailableReason, version, models }) {
  return row({
    key: agentId,
    lead: icon("agent"),
    title: displayName,
    about: available ? dotted(agentId, version, count(models.length, "model")) : dotted(agentId, unavailableReason),
    aside: badge(available ? "ready to use" : "unavailable"),
  });
}
