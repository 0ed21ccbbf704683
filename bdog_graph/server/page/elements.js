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
