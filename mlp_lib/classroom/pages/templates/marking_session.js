"use strict";
// A marking session: one marker's edits in one browser, kept in localStorage.
//
// An edit is a mark for an answer, or a version of a rubric item, in the form that
// marking/marks_file.py reads. Its id is "<session>:<number>", and the numbers only rise.

const EMPTY_EDIT = {
  is_item: false,
  is_removed: false,
  text: "",
  points: null,
  ticks: [],
  answer: "",
  maximum: 0,
};

function splitId(id) {
  const colon = id.lastIndexOf(":");
  return { session: id.slice(0, colon), number: Number(id.slice(colon + 1)) };
}

/** Whether `edit` was made in sight of `other`, and so may replace it. */
function follows(edit, other) {
  const earlier = splitId(other.id);
  return [edit.id, ...edit.seen]
    .map(splitId)
    .some(({ session, number }) => session === earlier.session && number >= earlier.number);
}

function randomName() {
  return crypto.getRandomValues(new Uint32Array(2)).join("-");
}

function isListOfTexts(values) {
  return Array.isArray(values) && values.every((value) => typeof value === "string");
}

function isEdit(edit) {
  if (!edit) return false;
  return (
    isListOfTexts([edit.id, edit.question, edit.subject, edit.text]) &&
    isListOfTexts(edit.seen) &&
    isListOfTexts(edit.ticks) &&
    (edit.points === null || Number.isFinite(edit.points))
  );
}

/** The contents of a file that Save marks wrote, or null for any other text. */
function parseMarksFile(text, format) {
  let file;
  try {
    file = JSON.parse(text);
  } catch {
    return null;
  }
  if (file?.format !== format || !Array.isArray(file.edits)) return null;
  return file.edits.every(isEdit) ? file : null;
}

// The stored names, each after the prefix:
//   desk     this session's name
//   number   the number of the latest edit
//   saved    the number of the latest edit at the last save
//   place    the question and the answer that were last in view
//   edit/<question>/<subject>   one key for each edit, so that two tabs keep each other's work
class MarkingSession {
  constructor(queue, { onProblem, onEditInOtherTab }) {
    this.queue = queue;
    this.onProblem = onProblem;
    this.prefix = `mlp-course/${queue.course}/${queue.marker}/`;
    this.values = new Map();
    this.canStore = true;

    const threads = queue.questions.flatMap(({ items, answers }) => [...items, ...answers]);
    this.collectedIds = new Set(threads.flatMap((thread) => thread.known));

    this.withStorage(() => {
      for (const [key, text] of Object.entries(localStorage)) this.readStored(key, text);
    });
    if (!this.get("desk")) this.set("desk", randomName());

    addEventListener("storage", ({ key, newValue }) => {
      if (key === null) return; // the browser's storage was cleared; this tab still has the work
      this.readStored(key, newValue);
      if (key.startsWith(`${this.prefix}edit/`)) onEditInOtherTab();
    });
  }

  readStored(key, text) {
    if (!key.startsWith(this.prefix)) return;
    const name = key.slice(this.prefix.length);
    if (text) this.values.set(name, JSON.parse(text));
    else this.values.delete(name);
  }

  withStorage(action) {
    try {
      action();
    } catch {
      this.canStore = false;
      this.onProblem(
        "This browser cannot keep your work. Press Save marks before you close the page.",
      );
    }
  }

  get(name) {
    return this.values.get(name);
  }

  set(name, value) {
    this.values.set(name, value);
    this.withStorage(() => localStorage.setItem(this.prefix + name, JSON.stringify(value)));
  }

  get name() {
    return this.get("desk");
  }

  get edits() {
    return [...this.values].filter(([name]) => name.startsWith("edit/")).map(([, edit]) => edit);
  }

  storedEdit(question, subject) {
    return this.get(`edit/${question}/${subject}`);
  }

  /** The marker's edit, until it is collected. After that, the page says what became of it. */
  ownEdit(question, subject) {
    const edit = this.storedEdit(question, subject);
    if (edit && !this.isCollected(edit)) return edit;
    return undefined;
  }

  isCollected(edit) {
    return this.collectedIds.has(edit.id);
  }

  /** Whether the edit may be in a file: it was saved here, loaded from one, or collected. */
  isSaved(edit) {
    const { session, number } = splitId(edit.id);
    return session !== this.name || number <= (this.get("saved") ?? 0) || this.isCollected(edit);
  }

  get unsavedCount() {
    return this.edits.filter((edit) => !this.isSaved(edit)).length;
  }

  /** Store and return a new edit. It replaces the edits in `shown`, which the marker has seen. */
  addEdit(fields, shown) {
    const number = Math.max(Date.now(), (this.get("number") ?? 0) + 1);
    this.set("number", number);
    const seenIds = new Set(shown.flatMap((edit) => [edit.id, ...edit.seen]));
    const edit = {
      ...EMPTY_EDIT,
      ...fields,
      id: `${this.name}:${number}`,
      seen: [...seenIds].filter((id) => splitId(id).session !== this.name),
      by: this.queue.marker,
    };
    this.storeEdit(edit);
    return edit;
  }

  storeEdit(edit) {
    this.set(`edit/${edit.question}/${edit.subject}`, edit);
  }

  deleteEdit(edit) {
    const name = `edit/${edit.question}/${edit.subject}`;
    this.values.delete(name);
    this.withStorage(() => localStorage.removeItem(this.prefix + name));
  }

  /** Download every edit, as the file that `mlp-course mark --collect` takes. */
  saveFile() {
    const { format, course, lesson, marker } = this.queue;
    const text = JSON.stringify({ format, course, lesson, marker, edits: this.edits }, null, 1);
    const link = document.createElement("a");
    link.href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    link.download = `${lesson}-marks-${marker}.json`;
    link.click();
    this.set("saved", this.get("number") ?? 0);
  }

  /** Take in a file that was saved in another browser. Returns a problem to show, or "". */
  loadFile(text) {
    const file = parseMarksFile(text, this.queue.format);
    if (!file) return "That is not a file that Save marks wrote.";
    if (file.course !== this.queue.course) return "That file is for another lesson or course.";

    let conflicts = 0;
    for (const edit of file.edits) {
      const own = this.ownEdit(edit.question, edit.subject);
      if (!own || follows(edit, own)) this.storeEdit(edit);
      else if (!follows(own, edit)) conflicts += 1;
    }
    if (conflicts === 0) return "";
    return (
      `Marked both here and in that file: ${conflicts}. Yours here were kept. ` +
      "Hand in both files, and the instructor sees both."
    );
  }
}
