// What the other scripts share: the page's state, calls to the server, and making elements.
export const $ = (selector) => document.querySelector(selector);

// The state is kept in the URL's fragment, so a reload or a link restores it.
export const urlState = () => new URLSearchParams(location.hash.slice(1));

// Returns the fragment with some keys changed. A value may be a list, and an empty one is dropped.
export function urlWith(changes) {
  const state = urlState();
  for (const [key, value] of Object.entries(changes)) {
    state.delete(key);
    for (const each of [value].flat()) if (each) state.append(key, each);
  }
  return `#${state}`;
}

// Changes the state, and has the page drawn again. With `replace`, Back skips this change.
export function navigate(changes, { replace = false } = {}) {
  const url = urlWith(changes);
  history[replace || url === location.hash ? "replaceState" : "pushState"](null, "", url);
  dispatchEvent(new Event("statechange"));
}

export function markPoorReason(word) {
  navigate({ poor: [...new Set([...urlState().getAll("poor"), word])] }, { replace: true });
}

// Calls a route, and returns its JSON. It throws an Error whose message is for the user.
export async function api(route, body, method = body ? "POST" : "GET") {
  let response;
  try {
    // With keepalive, a job is still cancelled when the page closes.
    response = await fetch(`api/v1/${route}`, { method, body: body && JSON.stringify(body), keepalive: method === "DELETE" });
  } catch {
    throw new Error("The server does not answer. Start it again, and open the address that it prints.");
  }
  const reply = await response.json().catch(() => ({}));
  if (!response.ok) throw new Error(reply.error ?? `The server answered with ${response.status}.`);
  return reply;
}

// Wraps an async function so that one call runs at a time, and those made meanwhile become one.
// `work` is passed a function that tells whether a newer call is waiting.
export function coalesce(work) {
  let running = false;
  let pending = false;
  return async () => {
    pending = true;
    if (running) return;
    running = true;
    while (pending) {
      pending = false;
      await work(() => pending);
    }
    running = false;
  };
}

// Strings become text nodes. Only the library's own views, which are escaped, go in as HTML.
export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

// Fills a <select> with [value, text] pairs. If `selected` is not among them, the first is.
export function setOptions(select, options, selected) {
  select.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  select.value = selected ?? "";
  if (select.selectedIndex < 0) select.selectedIndex = 0;
}

// Shows a text in an element, or hides the element where there is none.
export function setMessage(target, message) {
  target.textContent = message ?? "";
  target.hidden = !message;
}

export const pluralize = (count, noun) => `${count.toLocaleString("en")} ${noun}${count === 1 ? "" : "s"}`;
