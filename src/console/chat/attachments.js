// Files that go with a message: pasted, dropped or picked.

import { h, patch } from "../lib/dom.js";
import { bytes } from "../lib/format.js";
import { iconButton } from "../ui/buttons.js";
import { icon } from "../ui/icons.js";
import { toast } from "../ui/toast.js";

const MAX = { files: 20, eachBytes: 20 << 20, totalBytes: 40 << 20 };

/** @typedef {{ key: string, file: File, preview?: string }} Held */

/** By draft. They outlive a visit to another page, but not a reload, so the browser warns of one. @type {Map<string, Held[]>} */
const held = new Map();
addEventListener("beforeunload", (event) => [...held.values()].some(({ length }) => length) && event.preventDefault());

/**
 * @param {string} draft
 * @param {AbortSignal} signal While it lasts, a file may be pasted or dropped anywhere on the page.
 */
export function attachments(draft, signal) {
  const list = h("div", { class: "actions attachments" });
  const all = () => held.get(draft) ?? [];

  /** @param {Held[]} gone */
  const drop = (gone) => {
    for (const { preview } of gone) if (preview) URL.revokeObjectURL(preview);
    held.set(
      draft,
      all().filter((item) => !gone.includes(item)),
    );
    draw();
  };
  /** @param {Held} item */
  const chip = (item) =>
    h(
      "span",
      { key: item.key, class: "chip" },
      item.preview ? h("img", { src: item.preview, alt: "" }) : icon("clip"),
      h("span", { class: "clip" }, item.file.name),
      h("small", {}, bytes(item.file.size)),
      iconButton("close", `Remove ${item.file.name}`, () => drop([item])),
    );
  const draw = () => patch(list, all().map(chip));

  /** @param {Iterable<File>} files */
  const add = (files) => {
    for (const file of files) {
      const problem = refusal(file, all());
      if (problem) toast({ level: "error", title: `${file.name} was not attached`, body: problem });
      else {
        const preview = /^image\/(png|jpeg|gif|webp)$/.test(file.type) ? URL.createObjectURL(file) : undefined;
        held.set(draft, [...all(), { key: crypto.randomUUID(), file, preview }]);
      }
    }
    draw();
  };
  /** @type {(event: Event, data: DataTransfer | null) => void} */
  const receive = (event, data) => {
    if (!data?.files.length) return;
    event.preventDefault();
    add(data.files);
  };
  // An office program copies its text along with a picture of it.
  const hasText = (/** @type {DataTransfer | null} */ data) => data?.types.includes("text/rtf");
  addEventListener("paste", (event) => hasText(event.clipboardData) || receive(event, event.clipboardData), { signal });
  addEventListener("drop", (event) => receive(event, event.dataTransfer), { signal });
  addEventListener("dragover", (event) => event.dataTransfer?.types.includes("Files") && event.preventDefault(), {
    signal,
  });

  const picker = h("input", { type: "file", multiple: true, hidden: true });
  picker.addEventListener("change", () => {
    add([...(picker.files ?? [])]);
    picker.value = "";
  });
  draw();

  return {
    list,
    control: [iconButton("clip", "Attach files", () => picker.click(), "harmless"), picker],
    isEmpty: () => !all().length,
    /**
     * They stay until `send` has succeeded.
     * @param {(files: object[]) => Promise<unknown>} send
     */
    async sendWith(send) {
      const taken = all();
      await send(await Promise.all(taken.map(({ file }) => encode(file))));
      drop(taken);
    },
  };
}

/** @type {(file: File, others: Held[]) => string | undefined} */
function refusal({ size }, others) {
  if (others.length >= MAX.files) return `A message takes ${MAX.files} files at most.`;
  if (size > MAX.eachBytes) return `A file may have ${bytes(MAX.eachBytes)} at most.`;
  const total = others.reduce((sum, { file }) => sum + file.size, size);
  return total > MAX.totalBytes ? `A message's files may have ${bytes(MAX.totalBytes)} in all.` : undefined;
}

/**
 * It names no media type: the daemon knows an image by its bytes, and a browser only guesses from the name.
 * @param {File} file
 * @returns {Promise<object>}
 */
function encode(file) {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve({ name: file.name, contentBase64: String(reader.result).split("base64,")[1] ?? "" });
    reader.onerror = () => reject(new Error(`${file.name} could not be read. It may be a folder, or have been moved.`));
    reader.readAsDataURL(file);
  });
}
