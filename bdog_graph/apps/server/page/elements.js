// Text only ever becomes a text node or a property, never markup.

export const byId = (id) => document.getElementById(id);

export function make(tag, properties = {}, ...children) {
  const element = Object.assign(document.createElement(tag), properties);
  element.append(...children);
  return element;
}

// Runs a handler in place of the browser's own action. app.js shows whatever it throws.
export const instead = (handler) => (event) => {
  event.preventDefault();
  return handler(event);
};

export const button = (label, onclick, properties) => make("button", { type: "button", onclick, ...properties }, label);

// Setting the same text again would make a screen reader repeat it.
export function say(id, text) {
  if (byId(id).textContent !== text) byId(id).textContent = text;
}

// Redrawing what has not changed would take the keyboard's focus away, or close an open menu.
export function fill(element, data, children) {
  const drawnFrom = JSON.stringify(data);
  if (element.drawnFrom !== drawnFrom) element.replaceChildren(...children());
  element.drawnFrom = drawnFrom;
}
