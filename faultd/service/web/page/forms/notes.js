import { routeUrl } from "../api.js";
import { change, field, nameField, noteBox } from "./dialog.js";

function write({ id, what }, { route = "incident/notes", deed, needsText, ...words }) {
  return change({
    ...words,
    subject: `Incident ${id}: ${what}`,
    fields: [
      nameField(),
      field("Note", noteBox({ name: "text", required: needsText }), !needsText && "optional"),
    ],
    request: (values) => ({
      method: "POST",
      url: routeUrl(route, { id }),
      body: { by: values.get("by"), text: values.get("text"), ...deed },
    }),
  });
}

export const acknowledge = (incident) =>
  write(incident, {
    deed: { acknowledge: true },
    title: "Acknowledge",
    about: "It tells others that you are on it. The fault stays open until it is repaired.",
    verb: "Acknowledge",
  });

export const takeOver = (incident) =>
  write(incident, {
    deed: { acknowledge: true },
    title: incident.owner ? `Take over from ${incident.owner}` : "Take over",
    about: "It tells others that you are on it now. The earlier notes stay.",
    verb: "Take over",
  });

export const addNote = (incident) =>
  write(incident, { needsText: true, title: "Add a note", verb: "Add note" });

export const acceptLevel = (incident) =>
  write(incident, {
    route: "incident/accept",
    title: "Accept the new level as normal?",
    about: "The incident closes, and faultd measures against the new level from now on.",
    verb: "Accept",
  });
