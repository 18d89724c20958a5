// The demo's ways to break its simulated network.

import { send, urlOf } from "./api.js";
import { h, show } from "./dom.js";
import { section } from "./parts/basics.js";

// For each way: what a click does, its button, and the note on the map.
const WAYS = {
  cut: ["cuts", "Cut", "cut"],
  lossy: ["adds 25% loss", "Add loss", "made lossy"],
  grey: ["adds 1% loss, one way", "Add 1% loss, one way", "1% lost one way"],
  large: ["drops large packets", "Drop large packets", "large packets dropped"],
  slow: ["slows", "Slow down", "slowed"],
  costly: ["raises the cost", "Raise its cost", "cost raised"],
};

const box = document.getElementById("demo");
const isBroken = (status, id) => status.demo.some(({ component }) => component === id);

export const demoNote = (how) => WAYS[how]?.[2] ?? how;

export const actInDemo = ({ component, how }) =>
  send("POST", urlOf("demo"), { component, action: how }).catch(console.warn);

export function showDemo(status) {
  box.hidden = !status.demo;
  if (!status.demo) return;
  const options = status.demo_actions.link.map((how) => h("option", { value: how }, WAYS[how][0]));
  show(box.querySelector("select"), options, h("option", { value: "" }, "inspects"));
}

/** Null if the click should only open the component. */
export function clickInDemo(status, component, kind) {
  const how = status.demo && box.querySelector("select").value;
  if (!how) return null;
  if (isBroken(status, component)) return actInDemo({ component, how: "repair" });
  return waysFor(status, kind).includes(how) ? actInDemo({ component, how }) : null;
}

export function demoButtons(status, { id, kind }) {
  const button = (how, label = WAYS[how][1]) =>
    h("button", { "data-action": "actInDemo", "data-component": id, "data-how": how }, label);
  const buttons = isBroken(status, id)
    ? button("repair", "Repair")
    : waysFor(status, kind).map((how) => button(how));
  return section("Demo", h("div.buttons", {}, buttons));
}

const waysFor = (status, kind) => status.demo_actions[kind === "link" ? "link" : "other"];
