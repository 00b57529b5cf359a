// The choice of agent, model and project for new work. It is kept with the draft that it belongs to.

import { get, postOnce } from "../api/client.js";
import { h } from "../lib/dom.js";
import { drafts } from "../lib/drafts.js";
import { folderName } from "../lib/format.js";
import { checkbox, choice, field, offer, option, remembered, setValue } from "./fields.js";
import { callout, linkButton } from "./layout.js";
import { live } from "./live.js";

/** @import { DiscoveryAgentDescriptor, Project, Session } from "../api/types.js" */

/** Stands for the folder that is typed. No project's id or path looks like it. */
const TYPED = "…";
const RECENT_FOLDERS = 10;

/**
 * @param {AbortSignal} signal
 * @param {string} draft
 * @param {{ agent?: string, model?: string, project?: string, worktree?: boolean }} given What it starts with.
 */
export function targetPicker(signal, draft, given = {}) {
  /** @param {"agent" | "model" | "project"} name */
  const select = (name) => {
    const control = h("select");
    setValue(control, given[name] === "default" ? "" : (given[name] ?? ""));
    return remembered(`${draft}.${name}`, control);
  };
  const [agent, model, project] = [select("agent"), select("model"), select("project")];
  const worktree = remembered(`${draft}.worktree`, checkbox(given.worktree));
  const folder = folderBox(`${draft}.folder`);
  const [folderField, worktreeOption] = [field("Folder", folder), option("In a new worktree", worktree)];
  folderField.classList.add("wide");
  /** @type {DiscoveryAgentDescriptor[]} */
  let usable = [];
  /** @type {Project[]} */
  let registered = [];
  /** @type {Session[]} */
  let recent = [];

  const arrange = () => {
    const models = usable.find(({ agentId }) => agentId === agent.value)?.models ?? [];
    const named = models.filter(({ id, available }) => available && id !== "default");
    offer(model, [choice("", "Default"), ...named.map(({ id, displayName }) => choice(id, displayName))]);
    folderField.hidden = project.value !== TYPED;
    worktreeOption.hidden = !project.value;
  };
  agent.addEventListener("change", () => {
    model.value = "";
    drafts.set(`${draft}.model`, "");
    arrange();
  });
  project.addEventListener("change", () => {
    arrange();
    folder.focus();
  });
  arrange();

  /** @type {() => Promise<[{ agents: DiscoveryAgentDescriptor[] }, { projects: Project[] }, { sessions: Session[] }]>} */
  const load = () =>
    Promise.all([
      get("/api/agents"),
      get("/api/projects"),
      get("/api/sessions", { tenant: "local", order: "activity" }),
    ]);
  const advice = live(signal, load, ([{ agents }, { projects }, { sessions }]) => {
    [usable, registered, recent] = [agents.filter(({ available }) => available), projects, sessions];
    offer(
      agent,
      usable.map(({ agentId, displayName }) => choice(agentId, displayName)),
    );
    const folders = new Set(sessions.map(({ projectDir }) => projectDir));
    const unnamed = [...folders].filter((dir) => !projects.some(({ path }) => path === dir)).slice(0, RECENT_FOLDERS);
    offer(project, [
      choice("", "Scratch folder"),
      ...projects.map(({ projectId, name }) => choice(projectId, name)),
      ...unnamed.toSorted().map((dir) => choice(dir, `${folderName(dir)} (${dir})`)),
      choice(TYPED, "Another folder…"),
    ]);
    arrange();
    return !usable.length && callout("warning", "No agent is ready to use.", linkButton("See why", "#/", "small"));
  });

  const chosen = async () => ({
    agent: agent.value || undefined,
    model: model.value || undefined,
    project: project.value === TYPED ? await existing(folder.value) : project.value || undefined,
  });
  const wantsWorktree = () => worktree.checked && !worktreeOption.hidden;

  return {
    controls: h(
      "div",
      { class: "target grow" },
      field("Agent", agent),
      field("Model", model),
      field("Project", project),
      folderField,
      worktreeOption,
    ),
    /** Says what is wrong, if nothing can be chosen. */
    advice,
    chosen,
    wantsWorktree,

    /** One of the owner's sessions with this agent, in this project if there is any. */
    async similar() {
      const target = await chosen();
      const directory = registered.find(({ projectId }) => projectId === target.project)?.path ?? target.project;
      const open = recent.filter((it) => it.agent === target.agent && it.status !== "terminated");
      return open.find(({ projectDir }) => projectDir === directory) ?? open.at(0);
    },

    /**
     * Starts work where it was chosen. A second try after a failure goes to the worktree that the first one made.
     * @param {string} route
     * @param {object} request
     */
    async start(route, request) {
      const target = await chosen();
      if (!wantsWorktree()) return postOnce(route, { ...target, ...request });
      const key = `${draft}.made.${target.project}`;
      const made = drafts.get(key) ?? { branch: `phonond/${crypto.randomUUID().slice(0, 8)}` };
      drafts.set(key, made);
      const params = { projectId: target.project, baseBranch: "HEAD", newBranch: made.branch };
      made.worktreeId ??= (await postOnce("/api/rpc/project.worktree.create", params)).worktree.worktreeId;
      drafts.set(key, made);
      const started = await postOnce(route, { ...target, worktreeId: made.worktreeId, ...request });
      drafts.forget(key);
      return started;
    },

    forget: () =>
      drafts.forget(...["agent", "model", "project", "folder", "worktree"].map((name) => `${draft}.${name}`)),
  };
}

/** @typedef {ReturnType<typeof targetPicker>} TargetPicker */

/** @param {string} draft */
function folderBox(draft) {
  const list = h("datalist", { id: "folders" });
  const attributes = {
    list: list.id,
    placeholder: "~/src/project",
    autocomplete: "off",
    autocapitalize: "off",
    spellcheck: "false",
  };
  const box = remembered(draft, h("input", attributes));
  box.addEventListener("keydown", (event) => event.key === "Enter" && event.preventDefault());
  box.addEventListener("input", async () => {
    const typed = box.value;
    /** @type {{ completions?: string[] }} */
    const { completions = [] } = await get("/api/folders", { path: typed || "~/" }).catch(() => ({}));
    if (box.value !== typed) return;
    list.replaceChildren(...completions.map((value) => h("option", { value })));
    box.after(list);
  });
  return box;
}

/**
 * @param {string} typed
 * @returns {Promise<string>}
 */
async function existing(typed) {
  const { folder } = typed.trim() ? await get("/api/folders", { path: typed.trim() }) : { folder: undefined };
  if (!folder) throw new Error(`There is no folder "${typed}". Give its whole path, from / or ~.`);
  return folder;
}
