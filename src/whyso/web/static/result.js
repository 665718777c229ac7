// One job at a time: its drafts, its progress and its exports.
import { $, api, counted, make, say } from "./common.js";
import { attach, detach, showEdits } from "./editor.js";

let current = null;

function status(job, reply) {
  const busy = ["waiting", "running"].includes(reply.state);
  const told = {
    held: "This is not explained yet: a hosted model is asked only when you press Enter.",
    waiting: "Waiting for its turn…",
    running: job.revision ? "A rough draft. It is getting sharper…" : "Working…",
    done: job.editable ? "Click a word to remove or replace it." : "Done.",
    cancelled: job.revision ? "Cancelled. This is only a rough draft." : "Cancelled.",
  }[reply.state];
  $("#status").hidden = !told;
  if ($("#status [role=status]").textContent !== told) $("#status [role=status]").textContent = told ?? "";
  $("#status").dataset.state = job.state = reply.state;
  const bar = $("#status progress");
  bar.hidden = $("#cancel").hidden = !busy;
  $("#exports").hidden = busy || !job.revision;
  if (reply.planned) Object.assign(bar, { max: reply.planned, value: reply.calls, title: counted(reply.calls, "call") });
  else bar.removeAttribute("value");
}

function draw(job, reply) {
  const file = (format) => `api/v1/jobs/${job.id}/result.${format}`;
  const result = $("#result");
  const focused = result.contains(document.activeElement) && document.activeElement.dataset.feature;
  result.ariaBusy = false;
  // The viewer sizes its own frame, and hides what stands before it.
  if (reply.html === null) result.replaceChildren(make("div", {}), make("iframe", { src: file("html"), title: "Attention viewer" }));
  else result.innerHTML = reply.html;
  // A script that comes as HTML does not run, so the view's own is loaded beside it.
  if (result.querySelector(".whyso-output")) result.append(make("script", { src: "static/output.js" }));
  const links = reply.formats.map((format) => make("a", { href: file(format), download: `whyso.${format}` }, format.toUpperCase()));
  $("#exports").replaceChildren("Export", ...links);
  job.editable = reply.features.length > 0;
  if (job.editable) attach(job.id, reply.revision, reply.features, focused);
}

const cancel = (job) => job?.id && ["waiting", "running"].includes(job.state) && api(`jobs/${job.id}`, undefined, "DELETE").catch(() => {});

async function follow(job, order) {
  try {
    ({ id: job.id } = await api("jobs", order));
    if (job !== current || job.unwanted) cancel(job);
    while (job === current && ["waiting", "running"].includes(job.state)) {
      const reply = await api(`jobs/${job.id}?after=${job.revision}`);
      if (job !== current) return;
      if (reply.state === "failed") throw new Error(reply.error);
      if (reply.formats) draw(job, reply);
      job.revision = reply.revision;
      status(job, reply);
    }
    if (job === current && !job.revision) $("#result").replaceChildren();
  } catch (error) {
    if (job !== current) return;
    status(job, { state: "failed" });
    say($("#failure"), error.message);
    $("#result").replaceChildren();
    detach();
  }
}

// A hosted model's work is held until the user asks for it.
export function showResult(order, models) {
  // Marking a poor reason does not start the work again: the next run tests it.
  const key = JSON.stringify(order && { ...order, poor_reasons: null });
  if (key === current?.key) {
    current.order = order;
    return showEdits();
  }
  start(key, order, order?.view !== "attention" && order?.models.some((at) => models[at].remote));
}

function start(key, order, held) {
  cancel(current);
  detach();
  current = { key, order, revision: 0 };
  say($("#failure"));
  $("#empty").hidden = Boolean(order);
  $("#status").hidden = true;
  $("#result").ariaBusy = Boolean(order) && !held;
  if (!order || held) $("#result").replaceChildren();
  if (order) status(current, { state: held ? "held" : "waiting" });
  if (order && !held) follow(current, order);
}

function stop() {
  if (current) current.unwanted = true;
  cancel(current);
}

$("#cancel").addEventListener("click", stop);
addEventListener("pagehide", stop);
addEventListener("keydown", (event) => event.key === "Escape" && !event.defaultPrevented && stop());
// Asking for the same again runs it anew.
addEventListener("asked", () => {
  if (["held", "done", "failed", "cancelled"].includes(current?.state)) start(current.key, current.order, false);
});
