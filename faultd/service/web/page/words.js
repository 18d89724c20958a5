// Numbers and codes as a tired person would want them.

const UNITS_S = Object.entries({ d: 86400, h: 3600, min: 60, s: 1 });

export const number = (value) => value.toLocaleString("en", { maximumFractionDigits: 6 });
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spaced = (code) => code.replaceAll("_", " ");
export const capital = (text) => text[0].toUpperCase() + text.slice(1);

/** Never rounds to certainty. */
export function probability(value) {
  if (value > 0.99) return ">99%";
  return value < 0.01 ? "<1%" : `${Math.round(value * 100)}%`;
}

/** Two digits, so that slight loss is not 0%. Only all is 100%. */
export function percent(share) {
  if (share == null) return "–";
  if (share >= 0.995 && share < 1) return ">99%";
  return `${number(Number((share * 100).toPrecision(share < 1 ? 2 : 3)))}%`;
}

export const milliseconds = (ms) => (ms == null ? "–" : `${number(Number(ms.toPrecision(3)))} ms`);

/** The two largest units, such as "1 h 41 min". */
export function duration(seconds) {
  let left = Math.max(0, Math.round(seconds));
  if (!left) return "0 s";
  const first = UNITS_S.findIndex(([, size]) => left >= size);
  const parts = UNITS_S.slice(first, first + 2).map(([unit, size]) => {
    const count = Math.floor(left / size);
    left %= size;
    return count && `${count} ${unit}`;
  });
  return parts.filter(Boolean).join(" ");
}

/** `now` is the daemon's time, since the viewer's clock may differ. */
export const ago = (time, now) => (time == null ? "never" : `${duration(now - time)} ago`);

/** In the viewer's time zone, with as much of the date as differs from today's. */
export function clock(time, { zone = true, seconds = true } = {}) {
  const [date, today] = [new Date(time * 1000), new Date()];
  return date.toLocaleString("en-GB", {
    ...(date.toDateString() !== today.toDateString() && { day: "numeric", month: "short" }),
    ...(date.getFullYear() !== today.getFullYear() && { year: "numeric" }),
    hour: "2-digit",
    minute: "2-digit",
    second: seconds ? "2-digit" : undefined,
    timeZoneName: zone ? "short" : undefined,
  });
}

export const zoneName = () => Intl.DateTimeFormat().resolvedOptions().timeZone;
