import { routeUrl } from "../api.js";
import { h } from "../dom.js";
import { change, field, nameField } from "./dialog.js";

function write(id, acknowledge, words) {
  const text = h("textarea", { name: "text", rows: 4, required: !acknowledge });
  return change({
    ...words,
    fields: [nameField(), field("Note", text, acknowledge && "optional")],
    request: (values) => ({
      method: "POST",
      url: routeUrl("incident/notes", { id }),
      body: { by: values.get("by"), text: values.get("text"), acknowledge },
    }),
  });
}

export const acknowledge = ({ id }) =>
  write(id, true, {
    title: "Acknowledge this incident",
    about: "It tells others that you are on it. The fault stays open until it is repaired.",
    verb: "Acknowledge",
  });

export const addNote = ({ id }) => write(id, false, { title: "Add a note", verb: "Add note" });
