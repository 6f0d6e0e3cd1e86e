// Numbers and times as the user reads them.

const UNITS = [
  [86400, "d"],
  [3600, "h"],
  [60, "min"],
  [1, "s"],
];

export const count = (n, one, many = `${one}s`) => `${n.toLocaleString()} ${n === 1 ? one : many}`;

export const secondsOf = (time) => Date.parse(time) / 1000;

/** Returns a length of time in its two largest units. */
export function duration(seconds) {
  const whole = Math.round(seconds);
  const index = UNITS.findIndex(([size]) => whole >= size);
  if (index < 0) return "under a second";
  const [[size, unit], [smallSize, smallUnit] = []] = UNITS.slice(index);
  const rest = Math.floor((whole % size) / smallSize);
  return `${Math.floor(whole / size)} ${unit}${rest ? ` ${rest} ${smallUnit}` : ""}`;
}

/** Returns a time by the user's profile, with its date unless that is today. */
export function moment({ locale, config }, time) {
  const timeZone = locale.time_zone === "server" ? config.time_zone : undefined;
  const hourCycle = { 12: "h12", 24: "h23" }[locale.time_format];
  const day = (date) => date.toLocaleDateString("en", { timeZone });
  const date = new Date(time);
  return date.toLocaleString(locale.time_format === "system" ? undefined : locale.language, {
    ...(day(date) !== day(new Date()) && { month: "short", day: "numeric" }),
    hour: "numeric",
    minute: "2-digit",
    hourCycle,
    timeZone,
  });
}
