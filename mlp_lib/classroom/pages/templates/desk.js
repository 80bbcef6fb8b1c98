"use strict";
// A marker's own edits, kept by the browser. Their form is that of marking/marks_file.py.

const splitId = (id) => [id.slice(0, id.lastIndexOf(":")), Number(id.slice(id.lastIndexOf(":") + 1))];

// As Edit.follows.
function follows(edit, other) {
  const [desk, number] = splitId(other.id);
  return [edit.id, ...edit.seen].map(splitId).some(([at, latest]) => at === desk && latest >= number);
}

const randomName = () => crypto.getRandomValues(new Uint32Array(2)).join("-");

class Desk {
  // Each edit has a key of its own, so two tabs never write over each other's.
  constructor(pile, onProblem, onChange) {
    Object.assign(this, { pile, onProblem, values: new Map() });
    this.prefix = `mlp-course/${pile.course}/${pile.marker}/`;
    this.known = new Set(pile.questions.flatMap((q) => [...q.items, ...q.answers].flatMap((t) => t.known)));
    this.withStorage(() => Object.entries(localStorage).forEach(([key, text]) => this.hear(key, text)));
    if (!this.get("desk")) this.set("desk", randomName());
    addEventListener("storage", ({ key, newValue }) => this.hear(key, newValue) && onChange());
  }

  hear(key, text) {
    return text && key.startsWith(this.prefix) && this.values.set(key.slice(this.prefix.length), JSON.parse(text));
  }

  withStorage(action) {
    try {
      action();
    } catch {
      this.isForgetful = true;
      this.onProblem("This browser cannot keep your work. Press Save marks before you close the page.");
    }
  }

  get(name) {
    return this.values.get(name);
  }

  set(name, value) {
    this.values.set(name, value);
    this.withStorage(() => localStorage.setItem(this.prefix + name, JSON.stringify(value)));
  }

  // Once an edit has been collected, the page itself says what became of it.
  own(question, subject) {
    const edit = this.get(`edit/${question}/${subject}`);
    return edit && !this.known.has(edit.id) ? edit : undefined;
  }

  get edits() {
    return [...this.values].filter(([name]) => name.startsWith("edit/")).map(([, edit]) => edit);
  }

  get unsaved() {
    const saved = this.get("saved") ?? 0;
    return this.edits.filter(({ id }) => splitId(id)[0] === this.get("desk") && splitId(id)[1] > saved && !this.known.has(id)).length;
  }

  // `shown` are the edits that the marker had before them.
  put(fields, shown) {
    this.set("number", Math.max(Date.now(), (this.get("number") ?? 0) + 1));
    const id = `${this.get("desk")}:${this.get("number")}`;
    const seen = [...new Set(shown.flatMap((edit) => [edit.id, ...edit.seen]))].filter((one) => splitId(one)[0] !== this.get("desk"));
    const blank = { is_item: false, is_removed: false, text: "", points: null, ticks: [], answer: "", maximum: 0 };
    this.keep({ ...blank, ...fields, id, seen, by: this.pile.marker });
  }

  keep(edit) {
    this.set(`edit/${edit.question}/${edit.subject}`, edit);
  }

  save() {
    const { format, course, lesson, marker } = this.pile;
    const text = JSON.stringify({ format, course, lesson, marker, edits: this.edits }, null, 1);
    const href = URL.createObjectURL(new Blob([text], { type: "application/json" }));
    Object.assign(document.createElement("a"), { href, download: `${lesson}-marks-${marker}.json` }).click();
    this.set("saved", this.get("number") ?? 0);
  }

  // For going on in another browser. Returns what there is to say.
  load(text) {
    let saved;
    try {
      saved = JSON.parse(text);
    } catch {}
    if (saved?.format !== this.pile.format || !Array.isArray(saved.edits) || !saved.edits.every(isEdit)) {
      return "That is not a file that Save marks wrote.";
    }
    if (saved.course !== this.pile.course) return "That file is for another lesson or course.";
    let differing = 0;
    for (const edit of saved.edits) {
      const own = this.own(edit.question, edit.subject);
      if (!own || follows(edit, own)) this.keep(edit);
      else if (!follows(own, edit)) differing++;
    }
    return differing ? `Marked both here and in that file: ${differing}. Yours here were kept. Hand in both files, and the instructor sees both.` : "";
  }
}

function isEdit(edit) {
  const areTexts = (values) => Array.isArray(values) && values.every((value) => typeof value === "string");
  return edit && areTexts([edit.id, edit.question, edit.subject, edit.text]) && areTexts(edit.seen) && areTexts(edit.ticks) && (edit.points === null || Number.isFinite(edit.points));
}
