// Which components stand out, and why. Each tone has words or a pattern as well as a colour.

import { demoNote } from "./demo.js";
import { membersOf } from "./parts/fault.js";
import { percent, probability } from "./words.js";

const MIN_PROBABILITY = 0.02;
const MAX_MEMBERS = 20;
const MAX_BADGES = 4; // a larger group is drawn as suspects
const BYPASSED_WORDS = { working: "bypassed", down: "bypassed, down" };

/** A map from a component's id to its `tone` and `note`, the most urgent first. */
export function marksOf(status, scene) {
  const marks = new Map();
  const mark = (id, tone, note) => marks.has(id) || marks.set(id, { tone, note });
  for (const fault of status.faults) {
    const members = membersOf(fault);
    const note = members.length > 1 ? `one of ${members.length}` : symptomInBrief(fault);
    const tone = members.length > MAX_BADGES ? "suspect" : "fault";
    for (const id of members.slice(0, MAX_MEMBERS)) mark(id, tone, note);
  }
  for (const id of scene.cutOff ?? []) mark(id, "silent", "cut off");
  for (const suspect of status.suspects) {
    if (suspect.probability < MIN_PROBABILITY) break;
    mark(suspect.component, "suspect", probability(suspect.probability));
  }
  for (const { component, state } of status.planned_work) mark(component, "planned", state);
  for (const { component, health, in_doubt: inDoubt } of status.bypassed) {
    if (inDoubt) mark(component, "suspect", "bypassed, may be down");
    else mark(component, "bypassed", BYPASSED_WORDS[health] ?? "bypassed");
  }
  for (const { component, how } of status.demo ?? []) mark(component, "demo", demoNote(how));
  for (const agent of status.sight.agents_out) mark(`agent:${agent}`, "silent", "not working");
  if (scene.advised) mark(scene.advised, "selected", "add an agent");
  if (scene.selected) mark(scene.selected, "selected", "");
  for (const id of scene.blind ?? []) mark(id, "blind", "no probe");
  for (const id of status.sight.unseen) mark(id, "unseen", "unseen");
  return marks;
}

function symptomInBrief(fault) {
  const { symptom, flapping, shut, loss, direction, largest_packet_bytes: largest } = fault;
  if (shut) return "shut";
  if (flapping) return "flapping";
  if (largest != null) return "drops large packets";
  const towards = direction ? ` towards ${direction.target}` : "";
  const only = fault.probe_class ? ` for ${fault.probe_class}` : "";
  return (symptom === "loss" && loss ? `${percent(loss.ratio)} loss` : symptom) + towards + only;
}
