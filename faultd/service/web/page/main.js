// Asks the daemon every second, and shows the view that the address names.
//
// A view is an async function of the status and the place. It returns its `content`, the `scene`
// that the map or the matrix shows beside it, and its `width` if it needs more than a side panel.

import { get, getMap, PasswordNeeded, Refusal, wantsPassword } from "./api.js";
import { actInDemo, clickInDemo, showDemo } from "./demo.js";
import { h, show } from "./dom.js";
import { acceptLevel, acknowledge, addNote, takeOver } from "./forms/notes.js";
import { endWork, planWork } from "./forms/work.js";
import { showGone, showLocked, showStatus, showTabs, signIn } from "./header.js";
import { NetworkMap } from "./map/map.js";
import { matrix } from "./matrix.js";
import { addressOf, currentPlace, narrowTo } from "./place.js";
import { startSearch } from "./search.js";
import { agents } from "./views/agents.js";
import { availability } from "./views/availability.js";
import { component } from "./views/component.js";
import { coverage } from "./views/coverage.js";
import { fault, incident } from "./views/incident.js";
import { incidents } from "./views/incidents.js";
import { overview } from "./views/overview.js";
import { probe } from "./views/probe.js";
import { probes } from "./views/probes.js";
import { routes } from "./views/routes.js";
import { search } from "./views/search.js";
import { work } from "./views/work.js";

const REFRESH_MS = 1000;
const PATIENCE_MS = 5000;
const VIEWS = new Map(
  Object.entries({
    ...{ overview, incidents, incident, fault, availability, work, routes },
    ...{ component, probes, probe, agents, coverage, search },
  }),
);
// What a button's `data-action` names. Each is given the button's other `data-` attributes.
const ACTIONS = {
  ...{ acknowledge, takeOver, addNote, acceptLevel },
  ...{ planWork, endWork, actInDemo, signIn },
};

const element = (id) => document.getElementById(id);
const map = new NetworkMap(element("map"), onMapClick);
let status = null;
let timer;
let turn = 0; // a later refresh overtakes an earlier one
let building = null; // the address whose view is on its way

async function refresh() {
  const mine = ++turn;
  clearTimeout(timer);
  showTabs(currentPlace().view);
  const answer = await askForStatus().catch((problem) => problem);
  if (mine !== turn) return;
  // Asking again would make the browser prompt every second.
  if (answer instanceof PasswordNeeded) return showLocked(status);
  timer = setTimeout(refresh, REFRESH_MS);
  if (answer instanceof Error) return showGone(status);
  status = answer;
  showStatus(status);
  await showView().catch(console.warn);
}

/** A request also waits while the browser asks for a password, which is no outage. */
function askForStatus() {
  const giveUp = new AbortController();
  const impatience = setTimeout(async () => {
    if (await wantsPassword()) showLocked(status);
    else giveUp.abort();
  }, PATIENCE_MS);
  return get("status", {}, { signal: giveUp.signal }).finally(() => clearTimeout(impatience));
}

/** Apart from the banner, which a slow answer must not hold up. */
async function showView() {
  const address = location.hash;
  if (building === address) return;
  building = address;
  const network = getMap(status.topology_revision);
  const view = await open(currentPlace()).finally(() => building === address && (building = null));
  if (address !== location.hash) return;
  document.querySelector("main").className = view.width ?? "";
  show(element("panel"), view.content);
  // Not awaited, so that the words never wait for a large layout.
  network.then((found) => showScene(found, view, address)).catch(console.warn);
}

async function open(place) {
  try {
    if (!VIEWS.has(place.view)) throw new Refusal(`no view '${place.view}'`);
    return await VIEWS.get(place.view)(status, place);
  } catch (problem) {
    if (!(problem instanceof Refusal)) throw problem;
    return { content: [h("h2", {}, "Not found"), h("p", {}, `faultd says: ${problem.message}`)] };
  }
}

async function showScene(network, { scene = {}, width }, address) {
  if (width === "full") return;
  const table = network.layout ? null : await matrix(status, scene);
  if (address !== location.hash) return;
  element("map").hidden = !network.layout;
  element("matrix").hidden = !!network.layout;
  showDemo(status);
  if (network.layout) map.show(network, status, scene);
  else show(element("matrix"), table);
}

function onMapClick(id, kind) {
  const acting = clickInDemo(status, id, kind);
  if (acting) acting.then(refresh);
  else location.hash = addressOf("component", id);
}

document.addEventListener("click", async ({ target }) => {
  const given = target.closest("[data-action]")?.dataset;
  if (!given) return;
  await ACTIONS[given.action]({ ...given }, status);
  refresh();
});
// A filter's value is a parameter of the address.
element("panel").addEventListener("input", ({ target }) => {
  narrowTo(target.name, target.value);
  refresh();
});
addEventListener("hashchange", async () => {
  await refresh();
  element("panel").scrollTop = 0;
  scrollTo(0, 0);
  if (!document.activeElement.closest("nav, dialog"))
    element("panel").focus({ preventScroll: true });
});
// A hidden tab's timers are slowed to one a minute.
document.addEventListener("visibilitychange", refresh);
startSearch(element("search"));
refresh();
