// The choice of agent, model and project for new work.

import { get } from "../api/client.js";
import { h } from "../lib/dom.js";
import { choice, field, offer } from "./fields.js";
import { callout, linkButton } from "./layout.js";
import { live } from "./live.js";

/** @import { Agent, Project } from "../api/types.js" */

/** @param {AbortSignal} signal */
export function targetPicker(signal) {
  const [agent, model, project] = [h("select"), h("select"), h("select")];
  /** @type {Agent[]} */
  let usable = [];

  const offerModels = () => {
    const models = usable.find(({ agentId }) => agentId === agent.value)?.models ?? [];
    const named = models
      .filter(({ id, available }) => available && id !== "default")
      .map(({ id, displayName }) => choice(id, displayName));
    offer(model, [choice("", "Default"), ...named]);
  };
  agent.addEventListener("change", offerModels);

  /** @type {() => Promise<[{ agents: Agent[] }, { projects: Project[] }]>} */
  const load = () => Promise.all([get("/api/agents"), get("/api/projects", { tenant: "local" })]);
  const advice = live(signal, load, ([{ agents }, { projects }]) => {
    usable = agents.filter(({ available }) => available);
    offer(
      agent,
      usable.map(({ agentId, displayName }) => choice(agentId, displayName)),
    );
    offerModels();
    const named = projects.map(({ projectId, name }) => choice(projectId, name));
    offer(project, [choice("", "Scratch folder"), ...named]);
    return !usable.length && callout("warning", "No agent is ready to use.", linkButton("See why", "#/", "small"));
  });

  return {
    controls: h(
      "div",
      { class: "target grow" },
      field("Agent", agent),
      field("Model", model),
      field("Project", project),
    ),
    /** Says what is wrong, if nothing can be chosen. */
    advice,
    chosen: () => ({ agent: agent.value || null, model: model.value || null, project: project.value || null }),
  };
}
