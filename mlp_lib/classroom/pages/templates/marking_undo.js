// Undo. A step is one thing that the marker did: a tick, a new item, or a spell of typing.

class UndoHistory {
  constructor(session) {
    this.session = session;
    this.steps = [];
  }

  get canUndo() {
    return this.steps.length > 0;
  }

  clear() {
    this.steps = [];
  }

  /** Begin a step. `place` says which answer is in view, and `undo` hands it back. */
  startStep(place) {
    this.steps.push({ place, changes: [] });
  }

  /** Add an edit to the session, as part of the latest step. The arguments are addEdit's. */
  addEdit(thread, fields, shown) {
    const before = this.session.storedEdit(fields.question, fields.subject);
    const after = this.session.addEdit(fields, shown);
    this.steps.at(-1).changes.push({ thread, before, after });
  }

  /** Take back the latest step, and return its place. */
  undo() {
    const { place, changes } = this.steps.pop();
    for (const change of changes.reverse()) this.takeBack(change);
    return place;
  }

  takeBack({ thread, before, after }) {
    if (this.session.isSaved(after)) this.overrule(thread, before, after);
    else if (before) this.session.storeEdit(before);
    else this.session.deleteEdit(after);
  }

  /** A saved edit may yet be collected from its file, so only a newer edit can take it back. */
  overrule(thread, before, after) {
    const standing = thread.standing.at(-1);
    if (before && !this.session.isCollected(before)) {
      this.session.addEdit(before, [before]);
    } else if (standing) {
      this.session.addEdit(standing, thread.standing);
    } else if (after.is_item) {
      this.session.addEdit({ ...after, is_removed: true }, []);
    } else {
      this.session.addEdit({ ...after, ticks: [], points: null, text: "" }, []);
    }
  }
}
