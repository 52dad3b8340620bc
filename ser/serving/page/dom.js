// Text goes in only as text nodes, so no class or file name can become markup.

export const byId = id => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = document.createElement(tag);
  if (className) made.className = className;
  made.append(...children.filter(child => child));
  return made;
}

export function withVariables(target, variables) {
  for (const [name, value] of Object.entries(variables)) target.style.setProperty(`--${name}`, value);
  return target;
}

export function fill(id, tag, className, texts) {
  byId(id).replaceChildren(...texts.map(text => element(tag, className, text)));
}
