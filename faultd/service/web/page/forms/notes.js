import { routeUrl } from "../api.js";
import { change, field, nameField, noteBox } from "./dialog.js";

function write({ id, what }, acknowledge, words) {
  return change({
    ...words,
    subject: `Incident ${id}: ${what}`,
    fields: [
      nameField(),
      field("Note", noteBox({ name: "text", required: !acknowledge }), acknowledge && "optional"),
    ],
    request: (values) => ({
      method: "POST",
      url: routeUrl("incident/notes", { id }),
      body: { by: values.get("by"), text: values.get("text"), acknowledge },
    }),
  });
}

export const acknowledge = (incident) =>
  write(incident, true, {
    title: "Acknowledge",
    about: "It tells others that you are on it. The fault stays open until it is repaired.",
    verb: "Acknowledge",
  });

export const takeOver = (incident) =>
  write(incident, true, {
    title: incident.owner ? `Take over from ${incident.owner}` : "Take over",
    about: "It tells others that you are on it now. The earlier notes stay.",
    verb: "Take over",
  });

export const addNote = (incident) =>
  write(incident, false, { title: "Add a note", verb: "Add note" });
