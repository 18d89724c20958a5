// Every view has an address: #agents, #component=ams--fra, #probes&only=failing.

export function currentPlace() {
  const parameters = new URLSearchParams(location.hash.slice(1));
  const [view = "overview", id = ""] = parameters.entries().next().value ?? [];
  return { view, id, parameters };
}

export function addressOf(view, id = "", parameters = {}) {
  const given = Object.entries(parameters).filter(([, value]) => value != null);
  const rest = given.length ? `&${new URLSearchParams(given)}` : "";
  return `#${id ? new URLSearchParams({ [view]: id }) : view}${rest}`;
}

/** Changes one parameter, and goes back to the first page. It adds no step to the history. */
export function narrowTo(name, value) {
  const { view, id, parameters } = currentPlace();
  const kept = Object.fromEntries([...parameters].slice(1));
  const address = addressOf(view, id, { ...kept, [name]: value || null, offset: null });
  history.replaceState(null, "", address);
}
