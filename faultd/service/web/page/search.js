// The box that finds components and probes. It is also the keyboard's way to any part of the map.

import { get } from "./api.js";
import { h, show } from "./dom.js";
import { addressOf } from "./place.js";
import { wayInWords } from "./views/search.js";
import { number, spaced } from "./words.js";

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
    if (event.key !== "/" || event.target.matches("input, textarea, select")) return;
    event.preventDefault();
    input.focus();
  });
}

async function find(search) {
  const answers = await Promise.all([
    get("components", { search, limit: 6 }),
    get("probes", { search, limit: 4 }),
  ]).catch(() => null);
  if (!answers) return h("p", {}, "The daemon did not answer.");
  const match = (view, id, kind) =>
    h("a", { href: addressOf(view, id) }, h("span", {}, id), h("small", {}, kind));
  const [{ components }, { probes, between }] = answers;
  const hits = [
    ...components.map(({ id, kind }) => ["component", id, spaced(kind)]),
    ...probes.map(({ id }) => ["probe", id, "probe"]),
  ];
  const isExact = ([, id]) => id.toLowerCase() === search.toLowerCase();
  const all = (words) => h("a.all", { href: addressOf("search", search) }, words);
  const total = answers[0].total + answers[1].total;
  if (!total && !between) return h("p", {}, "Nothing matches.");
  return [
    hits.filter(isExact).map((hit) => match(...hit)),
    between && all(wayInWords(between)),
    hits.filter((hit) => !isExact(hit)).map((hit) => match(...hit)),
    total > hits.length && all(`All ${number(total)} results`),
  ];
}
