import { get } from "../api.js";
import {
  action,
  andMore,
  chips,
  componentLink,
  facts,
  note,
  pager,
  section,
  titleBar,
} from "../parts/basics.js";
import { windowList } from "../parts/lists.js";
import { addressOf } from "../place.js";

const PAST_SHOWN = 20;

export async function work(status, { parameters }) {
  const { windows } = await get("maintenance", { past: true });
  const inState = (...states) => windows.filter(({ state }) => states.includes(state));
  const listed = (title, some) => some.length > 0 && section(title, windowList(some, status.time));
  const standing = standingWork(status, windows);
  const past = inState("ended", "cancelled").toReversed();
  const offset = Number(parameters.get("offset"));
  const content = [
    titleBar("Maintenance windows", action("planWork", "Plan work", {}, "primary")),
    note(
      "A component in planned work raises no fault. Work on a router covers its links and its agents.",
    ),
    listed("Now", inState("active")),
    listed("To come", inState("planned")),
    standing && section("Also in work", standing),
    listed("Past", past.slice(offset, offset + PAST_SHOWN)),
    pager(offset, PAST_SHOWN, past.length, (next) => addressOf("work", "", { offset: next })),
  ];
  return { content };
}

/** What no window names: it has a `state` in the topology, or belongs to a router in work. */
export function standingWork(status, windows) {
  const active = windows.filter(({ state }) => state === "active");
  const named = new Set(active.flatMap(({ components }) => components));
  const rest = status.planned_work.filter(({ component }) => !named.has(component));
  const inState = (wanted) => {
    const ids = rest.filter(({ state }) => state === wanted).map(({ component }) => component);
    return ids.length > 0 && chips(ids, componentLink);
  };
  const states = [
    ["Maintenance", inState("maintenance")],
    ["Drained", inState("drained")],
  ];
  const unlisted = andMore(status.planned_work.length, status.counts.in_planned_work);
  return rest.length > 0 && [facts(states), unlisted];
}
