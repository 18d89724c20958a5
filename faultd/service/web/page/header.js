// The tabs, and the state in one sentence.

import { h, show, svg } from "./dom.js";
import { addressOf } from "./place.js";
import { ago, clock, counted, number } from "./words.js";

const TABS = ["Overview", "Probes", "Agents", "Coverage", "Incidents"];
const SIGNS = {
  ok: "M5 13l5 5 9-11",
  fault: "M6 6l12 12m0-12L6 18",
  suspicious: "M8 8a4 4 0 1 1 6 3.5q-2 1-2 3m0 5v.01",
  waiting: "M5 12h.01M12 12h.01M19 12h.01",
};
const WARNING_SIGN = "M12 5v9m0 5v.01";

export function showTabs(view) {
  const tabs = TABS.map((name) => {
    const target = name.toLowerCase();
    return h("a", { href: addressOf(target), "aria-current": target === view && "page" }, name);
  });
  show(document.getElementById("views"), tabs);
}

export function showStatus(status) {
  const { counts, agents_down: down } = status;
  const vitals = [
    h("a", { href: addressOf("probes") }, probesInBrief(counts)),
    counts.agents > 0 &&
      h(
        "a",
        { href: addressOf("agents") },
        down.length
          ? h("strong", {}, `${down.length} of ${counted(counts.agents, "agent")} down`)
          : counted(counts.agents, "agent"),
      ),
    h("span", {}, `Last result: ${ago(status.last_result, status.time)}`),
    !status.leading && h("span", {}, "This replica follows another"),
    !status.connected && h("strong", {}, "Everything below is what was last known"),
  ];
  showBanner(status.state, status.summary, vitals);
}

export function showGone(lastStatus) {
  const since = lastStatus && `Everything below is from ${clock(lastStatus.time)}.`;
  showBanner("gone", "The daemon is not answering.", h("span", {}, since, " Still trying."));
}

function probesInBrief({ probes, failing, healthy }) {
  const all = counted(probes, "probe");
  return failing ? `${number(failing)} of ${all} failing` : `${number(healthy)} of ${all} healthy`;
}

function showBanner(state, sentence, vitals) {
  document.getElementById("banner").dataset.state = state;
  document.body.classList.toggle("stale", state === "gone" || state === "disconnected");
  document.title = `${sentence} · faultd`;
  show(
    document.getElementById("sign"),
    svg("svg", { viewBox: "0 0 24 24" }, svg("path", { d: SIGNS[state] ?? WARNING_SIGN })),
  );
  show(document.getElementById("summary"), sentence);
  show(document.getElementById("vitals"), vitals);
}
