// Filters by name and date. Each value is a parameter of the address.

import { h } from "../dom.js";
import { note } from "./basics.js";

const LATEST_S = 2 ** 35; // a year that is still being typed can be anything

export const nameFilter = (value, placeholder) =>
  h(
    "label",
    {},
    "Filter",
    h("input", { type: "search", name: "search", value: value ?? "", placeholder }),
  );

export const dateFilters = (chosen) =>
  Object.entries({ from: "From", to: "To" }).map(([name, label]) =>
    h("label.date", {}, label, h("input", { type: "date", name, value: chosen[name] ?? "" })),
  );

/** Unix times for whole days in the viewer's zone. A first day overrules a number of `days`. */
export function periodOf({ from, to, days }, now) {
  const end = midnight(to, 1);
  const start = midnight(from, 0) ?? (days ? Math.max(0, (end ?? now) - days * 86400) : null);
  const isEmpty = start != null && start >= (end ?? now);
  const problem = end == null ? "That day is still to come." : "The last day is before the first.";
  return { from: start, to: end, problem: isEmpty && note(problem) };
}

function midnight(day, daysLater) {
  const date = new Date(`${day}T00:00`);
  date.setDate(date.getDate() + daysLater);
  return Number.isNaN(+date) ? null : Math.min(Math.max(0, date / 1000), LATEST_S);
}
