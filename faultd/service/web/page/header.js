// The tabs, and the state in one sentence.

import { urlOf } from "./api.js";
import { h, show, svg } from "./dom.js";
import { addressOf } from "./place.js";
import { ago, clock, counted, number } from "./words.js";

// Each tab, with the views that belong to it.
const TABS = {
  Overview: ["overview"],
  Incidents: ["incidents", "incident", "fault", "availability"],
  Work: ["work"],
  Routes: ["routes"],
  Probes: ["probes", "probe"],
  Agents: ["agents"],
  Coverage: ["coverage"],
};
const SIGNS = {
  ok: "M5 13l5 5 9-11",
  fault: "M6 6l12 12m0-12L6 18",
  suspicious: "M8 8a4 4 0 1 1 6 3.5q-2 1-2 3m0 5v.01",
  waiting: "M5 12h.01M12 12h.01M19 12h.01",
  locked: "M6 11h12v9H6zm2.5 0V8a3.5 3.5 0 0 1 7 0v3",
};
const WARNING_SIGN = "M12 5v9m0 5v.01";

export function showTabs(view) {
  const tabs = Object.entries(TABS).map(([name, views]) =>
    h("a", { href: addressOf(views[0]), "aria-current": views.includes(view) && "page" }, name),
  );
  show(document.getElementById("views"), tabs);
}

export function showStatus(status) {
  const { counts, sight, faults } = status;
  const vital = (view, words, stressed) =>
    h("a", { href: addressOf(view) }, stressed ? h("strong", {}, words) : words);
  const [out, agents] = [sight.agents_out.length, counted(counts.agents, "agent")];
  const seen = `Seeing ${number(sight.seen)} of ${counted(sight.watched, "component")}`;
  const lastResult = `Last result: ${ago(status.last_result, status.time)}`;
  const vitals = [
    vital("probes", probesInBrief(counts)),
    vital("coverage", seen, sight.seen < sight.watched),
    counts.agents > 0 && vital("agents", out ? `${out} of ${agents} not working` : agents, out),
    counts.bypassed_links > 0 &&
      vital("routes", `${counted(counts.bypassed_links, "link")} bypassed`),
    counts.unlisted_components > 0 &&
      vital("coverage", `${number(counts.unlisted_components)} missing from the topology`, true),
    counts.unwatched_links > 0 &&
      vital("coverage", `${counted(counts.unwatched_links, "link")} could fail unseen`),
    h("span", {}, status.last_result ? lastResult : "No result since faultd started"),
    !status.leading && h("span", {}, "This replica follows another"),
    !status.connected && h("strong", {}, "Everything below is what was last known"),
  ];
  const isMild = status.state === "fault" && faults.every(({ severity }) => severity === "warning");
  showBanner(isMild ? "warning" : status.state, status.summary, vitals);
}

export function showGone(lastStatus) {
  const vitals = h("span", {}, age(lastStatus), " Still trying.");
  showBanner("gone", "The daemon is not answering.", vitals);
}

export function showLocked(lastStatus) {
  const again = h("button.primary", { "data-action": "signIn" }, "Enter the password");
  showBanner("locked", "faultd asks for a password.", [again, h("span", {}, age(lastStatus))]);
}

/** Loading the page afresh makes the browser ask, and drops a password from the address. */
export function signIn() {
  if (document.URL === urlOf(location.hash)) location.reload();
  else location.replace(urlOf(`?${location.hash}`));
  return new Promise(() => {}); // a request from the page that is leaving would prompt once more
}

const age = (status) => status && `Everything below is from ${clock(status.time)}.`;

function probesInBrief({ probes, failing, healthy }) {
  const all = counted(probes, "probe");
  return failing ? `${number(failing)} of ${all} failing` : `${number(healthy)} of ${all} healthy`;
}

function showBanner(state, sentence, vitals) {
  document.getElementById("banner").dataset.state = state;
  document.body.classList.toggle("stale", ["gone", "disconnected", "locked"].includes(state));
  document.title = `${sentence} · faultd`;
  show(
    document.getElementById("sign"),
    svg("svg", { viewBox: "0 0 24 24" }, svg("path", { d: SIGNS[state] ?? WARNING_SIGN })),
  );
  show(document.getElementById("summary"), sentence);
  show(document.getElementById("vitals"), vitals);
}
