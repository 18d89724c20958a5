// Asks the daemon every second, and shows the view that the address names.
//
// A view is an async function of the status and the place. It returns its `content`, and the
// `scene` that the map or the matrix shows beside it.

import { actInDemo, get, getOnce, Refusal } from "./api.js";
import { h, show } from "./dom.js";
import { showGone, showStatus, showTabs } from "./header.js";
import { NetworkMap } from "./map/map.js";
import { matrix } from "./matrix.js";
import { addressOf, currentPlace } from "./place.js";
import { startSearch } from "./search.js";
import { agents } from "./views/agents.js";
import { component } from "./views/component.js";
import { coverage } from "./views/coverage.js";
import { incident, incidents } from "./views/incidents.js";
import { overview } from "./views/overview.js";
import { probe } from "./views/probe.js";
import { probes } from "./views/probes.js";

const REFRESH_MS = 1000;
const VIEWS = new Map(
  Object.entries({ overview, component, probe, probes, agents, coverage, incidents, incident }),
);

const element = (id) => document.getElementById(id);
const map = new NetworkMap(element("map"), onMapClick);
let status = null;
let timer;
let turn = 0; // a later refresh overtakes an earlier one

async function refresh() {
  const mine = ++turn;
  const current = () => mine === turn;
  clearTimeout(timer);
  const place = currentPlace();
  showTabs(place.view);
  try {
    const fresh = await get("status");
    const network = getOnce("map", fresh.topology_revision);
    const { content, scene = {} } = await open(place, fresh);
    if (!current()) return;
    status = fresh;
    showStatus(status);
    show(element("panel"), content);
    // Not awaited, so that the words never wait for a large layout.
    network.then((found) => showScene(found, scene, mine)).catch(console.error);
  } catch (problem) {
    if (current()) showGone(status);
    console.warn(problem);
  }
  if (current()) timer = setTimeout(refresh, REFRESH_MS);
}

async function open(place, fresh) {
  try {
    if (!VIEWS.has(place.view)) throw new Refusal(`no view '${place.view}'`);
    return await VIEWS.get(place.view)(fresh, place);
  } catch (problem) {
    if (!(problem instanceof Refusal)) throw problem;
    return { content: [h("h2", {}, "Not found"), h("p", {}, `faultd says: ${problem.message}`)] };
  }
}

async function showScene(network, scene, mine) {
  const table = network.layout ? null : await matrix(status, scene);
  if (mine !== turn) return;
  element("map").hidden = !network.layout;
  element("matrix").hidden = !!network.layout;
  element("demo").hidden = !status.demo;
  if (network.layout) map.show(network, status, scene);
  else show(element("matrix"), table);
}

function onMapClick(id) {
  const how = status.demo && element("demo").querySelector(":checked").value;
  if (!how) location.hash = addressOf("component", id);
  else act(id, status.demo.some((broken) => broken.component === id) ? "repair" : how);
}

const act = (id, action) => actInDemo(id, action).catch(console.warn).then(refresh);

element("panel").addEventListener("click", ({ target }) => {
  if (target.dataset.action) act(target.dataset.component, target.dataset.action);
});
addEventListener("hashchange", async () => {
  await refresh();
  element("panel").scrollTop = 0;
  if (document.activeElement.closest("nav")) return;
  element("panel").focus();
});
// A hidden tab's timers are slowed to one a minute.
document.addEventListener("visibilitychange", refresh);
startSearch(element("search"));
refresh();
