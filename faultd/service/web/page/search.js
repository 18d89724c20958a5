// The box that finds components and probes. It is also the keyboard's way to any part of the map.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { addressOf } from "./place.js";
import { spaced } from "./words.js";

const PAUSE_MS = 120;

export function startSearch(box) {
  const input = box.querySelector("input");
  const matches = box.querySelector("#matches");
  let timer;

  async function look() {
    const search = input.value.trim();
    const found = search ? await find(search) : [];
    if (search !== input.value.trim()) return;
    show(matches, found);
    matches.hidden = !search;
  }

  function close() {
    input.value = "";
    matches.hidden = true;
  }

  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(look, PAUSE_MS);
  });
  matches.addEventListener("click", close);
  document.addEventListener("click", (event) => box.contains(event.target) || close());
  box.addEventListener("keydown", async (event) => {
    const stops = [input, ...matches.querySelectorAll("a")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) {
      event.preventDefault();
      stops[stops.indexOf(event.target) + step]?.focus();
    } else if (event.key === "Escape") {
      close();
      input.focus();
    } else if (event.key === "Enter" && event.target === input) {
      await look();
      matches.querySelector("a")?.click();
    }
  });
  document.addEventListener("keydown", (event) => {
    if (event.key !== "/" || event.target === input) return;
    event.preventDefault();
    input.focus();
  });
}

async function find(search) {
  const answers = await Promise.all([
    get("components", { search, limit: 7 }),
    get("probes", { search, limit: 4 }),
  ]).catch(() => null);
  if (!answers) return h("p", {}, "The daemon did not answer.");
  const match = (view, id, kind) =>
    h("a", { href: addressOf(view, id) }, h("span", {}, id), h("small", {}, kind));
  const found = [
    ...answers[0].components.map(({ id, kind }) => match("component", id, spaced(kind))),
    ...answers[1].probes.map(({ id }) => match("probe", id, "probe")),
  ];
  return found.length ? found : h("p", {}, "Nothing matches.");
}
