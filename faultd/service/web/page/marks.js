// Which components stand out, and why. Each tone has words or a pattern as well as a colour.

import { probability } from "./words.js";

const MIN_PROBABILITY = 0.02;
const MAX_ALTERNATIVES = 20;
const DEMO_WORDS = { cut: "cut", lossy: "made lossy", slow: "slowed" };

/** A map from a component's id to its `tone` and `note`, the most urgent first. */
export function marksOf(status, scene) {
  const marks = new Map();
  const mark = (id, tone, note) => marks.has(id) || marks.set(id, { tone, note });
  for (const fault of status.faults) mark(fault.component, "fault", fault.symptom);
  for (const fault of status.faults) {
    for (const id of fault.alternatives.slice(0, MAX_ALTERNATIVES)) mark(id, "suspect", "or this");
  }
  for (const suspect of status.suspects) {
    if (suspect.probability < MIN_PROBABILITY) break;
    mark(suspect.component, "suspect", probability(suspect.probability));
  }
  for (const { component, how } of status.demo ?? []) mark(component, "demo", DEMO_WORDS[how]);
  for (const agent of status.agents_down) mark(`agent:${agent}`, "silent", "not answering");
  for (const { component, state } of status.planned_work) mark(component, "planned", state);
  if (scene.selected) mark(scene.selected, "selected", "");
  for (const id of scene.blind ?? []) mark(id, "blind", "no probe");
  return marks;
}
