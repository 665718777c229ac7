// The state lives in the address, so a reload or a link restores it.
export const $ = (selector) => document.querySelector(selector);
export const state = () => new URLSearchParams(location.hash.slice(1));

export function addressWith(changes) {
  const next = state();
  for (const [key, value] of Object.entries(changes)) {
    next.delete(key);
    for (const each of [value].flat()) if (each) next.append(key, each);
  }
  return `#${next}`;
}

export function go(changes, { replace = false } = {}) {
  const address = addressWith(changes);
  history[replace || address === location.hash ? "replaceState" : "pushState"](null, "", address);
  dispatchEvent(new Event("moved"));
}

export async function api(route, body, method = body ? "POST" : "GET") {
  let response;
  try {
    response = await fetch(`api/v1/${route}`, { method, body: body && JSON.stringify(body), keepalive: method === "DELETE" });
  } catch {
    throw new Error("The server does not answer. Start it again, and open the address that it prints.");
  }
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `The server answered with ${response.status}.`);
  return reply;
}

// Text goes in as text. Only the library's own views, which are escaped, go in as HTML.
export function make(tag, properties, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

export function offer(select, options, chosen) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = chosen ?? "";
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

export function say(element, message) {
  element.textContent = message ?? "";
  element.hidden = !message;
}

export const counted = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;

export function mark(word) {
  go({ poor: [...new Set([...state().getAll("poor"), word])] }, { replace: true });
}

// Runs one request at a time, and afterwards only the newest of those that came meanwhile.
export function latest(work) {
  let running = false;
  let again = false;
  return async () => {
    again = true;
    if (running) return;
    running = true;
    while (again) {
      again = false;
      await work(() => again);
    }
    running = false;
  };
}
