// Builds elements from text alone, never from markup, so that an id cannot become code.

function filled(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) element.setAttribute(name, value);
  }
  element.append(...present(children));
  return element;
}

const present = (children) => children.flat(Infinity).filter((child) => child || child === 0);

/** An HTML element. `tag` may carry classes: "p.note". Children that are false are left out. */
export function h(tag, attributes = {}, ...children) {
  const [name, ...classes] = tag.split(".");
  const all = { class: classes.join(" ") || null, ...attributes };
  return filled(document.createElement(name), all, children);
}

export function svg(name, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", name), attributes, children);
}

/** Gives `parent` these children, changing only what differs: focus and selection survive. */
export function show(parent, ...children) {
  const wanted = [...filled(document.createDocumentFragment(), {}, children).childNodes];
  reconcile(parent, wanted);
}

function reconcile(parent, wanted) {
  const existing = [...parent.childNodes];
  wanted.forEach((next, position) => {
    const old = existing[position];
    if (!old) parent.append(next);
    else if (old.nodeName !== next.nodeName) old.replaceWith(next);
    else if (!old.isEqualNode(next)) update(old, next);
  });
  for (const surplus of existing.slice(wanted.length)) surplus.remove();
}

function update(old, next) {
  if (old.nodeType === Node.TEXT_NODE) {
    old.data = next.data;
    return;
  }
  for (const name of old.getAttributeNames()) {
    // The viewer, not the view, opens a <details>.
    if (!next.hasAttribute(name) && name !== "open") old.removeAttribute(name);
  }
  for (const { name, value } of next.attributes) {
    if (old.getAttribute(name) !== value) old.setAttribute(name, value);
  }
  const { name, value } = next;
  reconcile(old, [...next.childNodes]);
  // A filter follows the address, as after Back, except while it is being typed in.
  if (name && old !== document.activeElement) old.value = value;
}
