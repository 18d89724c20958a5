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
