// The tabs, and the state in one sentence.

import { h, show } from "./dom.js";
import { addressOf } from "./place.js";
import { ago, clock, counted, number } from "./words.js";

const TABS = ["Overview", "Probes", "Agents", "Coverage", "Incidents"];
const SIGNS = { ok: "✓", fault: "✕", suspicious: "?", partial: "!", waiting: "…" };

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
  show(document.getElementById("sign"), SIGNS[state] ?? "!");
  show(document.getElementById("summary"), sentence);
  show(document.getElementById("vitals"), vitals);
}
