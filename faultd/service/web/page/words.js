// Numbers and codes as a tired person would want them.

export const number = (value) => value.toLocaleString("en");
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
export const spaced = (code) => code.replaceAll("_", " ");

/** Never rounds to certainty. */
export function probability(value) {
  if (value > 0.99) return ">99%";
  return value < 0.01 ? "<1%" : `${Math.round(value * 100)}%`;
}

export const percent = (share) => (share == null ? "–" : `${Math.round(share * 100)}%`);

export const milliseconds = (ms) => (ms == null ? "–" : `${number(Number(ms.toPrecision(3)))} ms`);

export function duration(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  if (whole < 100) return `${whole} s`;
  if (whole < 6000) return `${Math.round(whole / 60)} min`;
  return whole < 172800 ? `${Math.round(whole / 3600)} h` : `${Math.round(whole / 86400)} days`;
}

/** `now` is the daemon's time, since the viewer's clock may differ. */
export const ago = (time, now) => (time == null ? "never" : `${duration(now - time)} ago`);

/** In the viewer's time zone, with the day unless it is today. */
export function clock(time) {
  const date = new Date(time * 1000);
  const today = date.toDateString() === new Date().toDateString();
  const day = today ? {} : { day: "numeric", month: "short" };
  const hour = { hour: "2-digit", minute: "2-digit", second: "2-digit" };
  return date.toLocaleString("en-GB", { ...day, ...hour });
}
