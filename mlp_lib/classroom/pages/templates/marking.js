// The marking page: which marks count, how the marker changes them, and how they are shown.
//
// `queue` is the marking queue, as pages/marking.py wrote it. Each answer and each rubric item in
// it is a "thread" of edits: `standing` are those that count, and `conflicts` those in conflict.
//
// Only `html`, `asked`, `model`, `earlier` and the values of `typeset` are put in as HTML.
// typeset.py has cleaned those.

const $ = (id) => document.getElementById(id);

const CONFLICT_KEYS = ["x", "y", "z", "w", "v"];
const MAX_REUSABLE_COMMENTS = 6;
const TOLERANCE = 1e-6; // in a sum of points

const queue = JSON.parse($("queue").textContent);
const session = new MarkingSession(queue, { onProblem: showProblem, onEditInOtherTab: refresh });
const undoHistory = new UndoHistory(session);

let question; // the one in view
let answerIndex;
let showsAsTyped = false;
let itemInDialog; // undefined for a new item
let hasTypedInBox = false; // since it got the focus
let pointsBeforeTyping = null;

// ---- Numbers

function formatPoints(points) {
  return String(Math.round(points * 100) / 100).replace("-", "−");
}

function formatWithSign(points) {
  return points > 0 ? `+${formatPoints(points)}` : formatPoints(points);
}

/** The number in a text: null if it is empty, and NaN if it is no number of points. */
function parsePoints(typed) {
  const text = typed.trim().replace(",", ".").replace("−", "-");
  if (text === "") return null;
  const isNumber = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text);
  if (!isNumber || Math.abs(Number(text)) > queue.maxPoints) return NaN;
  return Number(text);
}

function validatePointsBox(box) {
  const isInvalid = Number.isNaN(parsePoints(box.value));
  box.setCustomValidity(isInvalid ? "Type a number, such as 0.5 or -1." : "");
}

// ---- Which edits count, and which are in conflict

function currentAnswer() {
  return question.answers[answerIndex];
}

/** Whether a mark gives a score. A comment alone does not. */
function hasScore(mark) {
  if (!mark) return false;
  return mark.ticks.length > 0 || mark.points !== null;
}

function agree(one, other) {
  const terms = (edit) => {
    const ticks = [...edit.ticks].sort();
    return JSON.stringify([ticks, edit.points ?? 0, hasScore(edit), edit.text.trim(), edit.answer]);
  };
  return terms(one) === terms(other);
}

/** Those of `edits` that the marker's own edit neither replaces nor agrees with. */
function differingFrom(own, edits) {
  return edits.filter((edit) => !follows(own, edit) && !agree(own, edit));
}

/** An answer's `mark`, or else the marks that are in `conflict`. */
function stateOfAnswer(answer, itsQuestion = question) {
  const own = session.ownEdit(itsQuestion.name, answer.subject);
  const collected = answer.standing.slice(-1);
  if (answer.isInDoubt) collected.push(...answer.conflicts);

  if (!own) {
    if (answer.isInDoubt) return { mark: undefined, conflict: collected };
    return { mark: collected[0], conflict: [] };
  }
  const others = differingFrom(own, collected);
  const isOutdated = own.answer !== answer.digest || own.maximum !== itsQuestion.worth;
  if (others.length > 0 || isOutdated) return { mark: undefined, conflict: [...others, own] };
  return { mark: own, conflict: [] };
}

/** The `version` of a rubric item to show, and the versions that are in `conflict`. */
function stateOfItem(thread) {
  const own = session.ownEdit(question.name, thread.subject);
  const collected = [...thread.standing.slice(-1), ...thread.conflicts];
  if (!own) {
    return { thread, version: collected[0], conflict: thread.conflicts.length > 0 ? collected : [] };
  }
  const others = differingFrom(own, collected);
  return { thread, version: own, conflict: others.length > 0 ? [...others, own] : [] };
}

function currentMark() {
  return stateOfAnswer(currentAnswer()).mark;
}

function isMarked(answer, itsQuestion = question) {
  return hasScore(stateOfAnswer(answer, itsQuestion).mark);
}

function isUnfinished(someQuestion) {
  return someQuestion.answers.some((answer) => !isMarked(answer, someQuestion));
}

function newThread(subject) {
  return { subject, standing: [], conflicts: [] };
}

/** The state of every item of the question, with those added in this session last. */
function rubric() {
  const collected = new Set(question.items.map((item) => item.subject));
  const added = session.edits
    .filter((edit) => edit.is_item && edit.question === question.name)
    .map((edit) => edit.subject)
    .filter((subject) => !collected.has(subject))
    .sort();
  return [...question.items, ...added.map(newThread)].map(stateOfItem);
}

/** A hidden item is still listed where it is ticked. */
function listedItems() {
  const ticks = currentMark()?.ticks ?? [];
  return rubric().filter(({ version }) => !version.is_removed || ticks.includes(version.subject));
}

function isFromSolutionNotebook(item) {
  return item.thread.subject.startsWith("reference-"); // FROM_SOLUTION in edits.py
}

/** The items that make up full marks, as against those that were added for some answers. */
function requiredItems() {
  return rubric()
    .filter(isFromSolutionNotebook)
    .filter(({ version }) => version.points > 0 && !version.is_removed);
}

function tickedItems(mark) {
  return rubric().filter(({ version }) => mark.ticks.includes(version.subject));
}

function pointsOf(items) {
  return items.reduce((sum, { version }) => sum + version.points, 0);
}

function scoreOf(mark) {
  const sum = pointsOf(tickedItems(mark)) + (mark.points ?? 0);
  return Math.min(Math.max(sum, 0), question.worth);
}

// ---- Changing marks and items

function startUndoStep() {
  undoHistory.startStep({ question, subject: currentAnswer().subject });
}

/** Add an edit that replaces all that the page shows for this answer or item. */
function addEdit(thread, fields) {
  const shown = [...thread.standing, ...thread.conflicts];
  const own = session.ownEdit(question.name, thread.subject);
  if (own) shown.push(own);
  const about = { question: question.name, subject: thread.subject };
  undoHistory.addEdit(thread, { ...about, ...fields }, shown);
}

/** Change any of the current mark's `ticks`, `points` and `text`, within the latest undo step. */
function changeMark(changes) {
  const answer = currentAnswer();
  const { mark, conflict } = stateOfAnswer(answer);
  const commentInConflict = conflict.find((one) => one.text)?.text;
  const before = mark ?? { ticks: [], points: null, text: commentInConflict ?? "" };
  let { ticks, points, text } = { ...before, ...changes };

  // With nothing ticked, an answer is unmarked again, unless it came with a score.
  const cameWithScore = [...answer.standing, ...answer.conflicts].some(hasScore);
  if (ticks.length === 0 && points === null && cameWithScore) points = 0;

  addEdit(answer, { ticks, points, text, answer: answer.digest, maximum: question.worth });
  showMark();
}

/** As changeMark, in an undo step of its own. */
function giveMark(changes) {
  startUndoStep();
  changeMark(changes);
}

/** As changeMark. All that is typed in one visit to a box is one undo step. */
function typeMark(changes) {
  if (!hasTypedInBox) startUndoStep();
  hasTypedInBox = true;
  changeMark(changes);
}

/** The changes to the current mark that tick an item, or take its tick away. */
function withItemToggled(subject) {
  const mark = currentMark();
  const ticks = new Set(mark?.ticks);
  if (ticks.has(subject)) ticks.delete(subject);
  else ticks.add(subject);
  return { ticks: [...ticks], points: mark?.points || null }; // the 0 of "No marks" is dropped
}

function toggleItem(item) {
  giveMark(withItemToggled(item.thread.subject));
}

function giveFullMarks() {
  const items = requiredItems();
  const missing = question.worth - pointsOf(items);
  const ticks = items.map((item) => item.thread.subject);
  giveMark({ ticks, points: missing > TOLERANCE ? missing : null });
}

function giveNoMarks() {
  giveMark({ ticks: [], points: 0 });
}

function changeItem(thread, { text, points, is_removed }) {
  startUndoStep();
  addEdit(thread, { is_item: true, text, points, is_removed });
  showMark();
}

function openItemDialog(item) {
  itemInDialog = item;
  $("item-text").value = item?.version.text ?? "";
  $("item-points").value = item?.version.points ?? "";
  $("item-removed").checked = item?.version.is_removed ?? false;
  $("item-removed").parentNode.hidden = !item;
  validatePointsBox($("item-points"));
  $("item-dialog").showModal();
}

function submitItemDialog(event) {
  event.preventDefault();
  $("item-dialog").close();
  document.activeElement.blur();
  const thread = itemInDialog?.thread ?? newThread(`added-${Date.now()}-${randomName()}`);
  changeItem(thread, {
    text: $("item-text").value.trim(),
    points: parsePoints($("item-points").value),
    is_removed: $("item-removed").checked,
  });
  if (!itemInDialog) changeMark(withItemToggled(thread.subject));
}

/** Take back the latest step, and show the answer at which it was taken. */
function undo() {
  if (!undoHistory.canUndo) return;
  const place = undoHistory.undo();
  showQuestion(place.question, place.subject);
}

/** Show edits that came from another tab or from a file. An undo could write over those. */
function refresh() {
  undoHistory.clear();
  hasTypedInBox = false;
  showMark();
}

function saveMarks() {
  session.saveFile();
  showProgress();
}

async function loadMarks() {
  const text = await $("file").files[0].text();
  $("file").value = "";
  showProblem(session.loadFile(text));
  refresh();
}

// ---- Showing the mark

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

/** An item's or a comment's text. One that is newer than the page is shown as it was typed. */
function typesetText(text) {
  if (Object.hasOwn(question.typeset, text)) {
    return element("div", { className: "written", innerHTML: question.typeset[text] });
  }
  return element("div", { className: "text" }, text);
}

/** A wide button: its key and its points, if it has any, and then `content`. */
function choiceButton({ key, points, content, onclick }) {
  const button = element("button", { className: "choice", onclick });
  if (key) button.append(element("kbd", {}, key));
  if (points) button.append(element("b", {}, points));
  button.append(element("div", { className: "content" }, ...content));
  return button;
}

function showNotice(id, text) {
  $(id).textContent = text;
  $(id).hidden = text === "";
}

function showProblem(text) {
  showNotice("problem", text);
}

function itemRow(item, number, isTicked) {
  const tick = choiceButton({
    key: number <= 9 ? String(number) : "",
    points: formatWithSign(item.version.points),
    content: [typesetText(item.version.text)],
    onclick: () => toggleItem(item),
  });
  tick.setAttribute("aria-pressed", isTicked);
  const edit = element("button", { className: "edit", onclick: () => openItemDialog(item) }, "edit");
  return element("div", { className: "item" }, tick, edit);
}

function itemConflictBox(item) {
  const buttons = item.conflict.map((version) =>
    choiceButton({
      points: formatWithSign(version.points),
      content: [element("div", {}, version.by), typesetText(version.text)],
      onclick: () => changeItem(item.thread, version),
    }),
  );
  const heading = "Two markers changed this item. Choose:";
  return element("div", { className: "conflict" }, heading, ...buttons);
}

function showItems(mark) {
  const rows = [];
  for (const [index, item] of listedItems().entries()) {
    const isTicked = mark?.ticks.includes(item.thread.subject) ?? false;
    rows.push(itemRow(item, index + 1, isTicked));
    if (item.conflict.length > 0) rows.push(itemConflictBox(item));
  }
  $("items").replaceChildren(...rows);
}

/** Say so if a perfect answer's items do not add up to the question's maximum. */
function showRubricWarning() {
  const sum = pointsOf(requiredItems());
  const hasRubric = rubric().some(isFromSolutionNotebook);
  let warning = "";
  if (hasRubric && Math.abs(sum - question.worth) > TOLERANCE) {
    warning =
      `The items for a full answer add up to ${formatPoints(sum)}, but the question is worth ` +
      `${formatPoints(question.worth)}. Edit the items until the two agree.`;
  }
  showNotice("rubric-warning", warning);
}

function conflictingMarkButton(mark, index) {
  const origin = [mark.by];
  if (mark.answer && mark.answer !== currentAnswer().digest) origin.push("for an earlier answer");
  if (mark.maximum && mark.maximum !== question.worth) origin.push(`given out of ${mark.maximum}`);

  const content = [element("div", {}, origin.join(", "))];
  for (const { version } of tickedItems(mark)) {
    content.push(element("div", { className: "ticked" }, "✓", typesetText(version.text)));
  }
  if (mark.text) content.push(element("div", { className: "remark" }, typesetText(mark.text)));

  return choiceButton({
    key: CONFLICT_KEYS[index],
    points: hasScore(mark) ? formatPoints(scoreOf(mark)) : "–",
    content,
    onclick: () => giveMark(mark),
  });
}

/** The comments on other answers that hold what has been typed so far, the most used first. */
function reusableComments() {
  const isTyping = document.activeElement === $("comment");
  const typed = isTyping ? $("comment").value.toLowerCase() : "";
  const uses = new Map();
  for (const answer of question.answers) {
    const text = stateOfAnswer(answer).mark?.text;
    if (!text || answer === currentAnswer() || text.includes("[name]")) continue;
    if (text.toLowerCase().includes(typed)) uses.set(text, (uses.get(text) ?? 0) + 1);
  }
  const texts = [...uses.keys()].sort((one, other) => uses.get(other) - uses.get(one));
  return texts.slice(0, MAX_REUSABLE_COMMENTS);
}

function reuseButton(text) {
  return choiceButton({ content: [typesetText(text)], onclick: () => giveMark({ text }) });
}

function showProgress() {
  const marked = question.answers.filter((answer) => isMarked(answer)).length;
  $("bar").max = question.answers.length;
  $("bar").value = marked;
  $("progress").textContent = `${marked} of ${question.answers.length} marked`;
  const unsaved = session.unsavedCount;
  $("unsaved").textContent = unsaved > 0 ? `${unsaved} not yet saved` : "";
  $("done").hidden = queue.questions.some(isUnfinished);
}

function fillUnlessFocused(box, value) {
  if (box !== document.activeElement) box.value = value;
}

function showMark() {
  const { mark, conflict } = stateOfAnswer(currentAnswer());
  const hasConflict = conflict.length > 0;

  $("conflict").hidden = !hasConflict;
  $("conflicting-marks").replaceChildren(...conflict.map(conflictingMarkButton));
  showItems(mark);
  showRubricWarning();

  fillUnlessFocused($("points"), mark?.points ?? "");
  validatePointsBox($("points"));
  fillUnlessFocused($("comment"), mark?.text ?? "");
  $("comment").disabled = hasConflict;
  $("reuse").hidden = hasConflict;
  $("reuse").replaceChildren(...reusableComments().map(reuseButton));

  if (hasScore(mark)) $("total").textContent = `${formatPoints(scoreOf(mark))} of ${question.worth}`;
  else $("total").textContent = "not marked";
  $("undo").disabled = !undoHistory.canUndo;
  showProgress();
}

// ---- Moving through the queue

/** Show the answer at this index. Past either end, it wraps round. */
function showAnswer(index) {
  const count = question.answers.length;
  answerIndex = (index + count) % count;
  const answer = currentAnswer();
  session.set("place", [question.name, answer.subject]);
  document.activeElement.blur();

  $("place").textContent = `Answer ${answerIndex + 1} of ${count}`;
  if (showsAsTyped || !answer.html) {
    $("answer").replaceChildren(element("pre", {}, answer.typed || "(blank)"));
  } else {
    $("answer").innerHTML = answer.html;
  }
  $("earlier").replaceChildren();
  for (const html of answer.earlier) {
    $("earlier").append(
      element("p", { className: "quiet" }, "The earlier answer:"),
      element("div", { className: "written answer", innerHTML: html }),
    );
  }
  $("work").scrollTop = 0;
  $("rubric").scrollTop = 0;
  showMark();
}

/** Show a question, at the answer with this subject, or else at its first unmarked one. */
function showQuestion(next, subject) {
  question = next;
  $("question").value = question.name;
  $("asked").innerHTML = question.asked;
  $("model").innerHTML =
    question.model ?? "This course was made without the solution notebooks, so it has none.";
  const isWanted = (answer) => (subject ? answer.subject === subject : !isMarked(answer));
  showAnswer(Math.max(question.answers.findIndex(isWanted), 0));
}

function showNextUnmarked() {
  const later = question.answers.findIndex((one, index) => index > answerIndex && !isMarked(one));
  const unfinished = isUnfinished(question) ? question : queue.questions.find(isUnfinished);
  if (later >= 0) showAnswer(later);
  else if (unfinished) showQuestion(unfinished);
  else showAnswer(Math.min(answerIndex + 1, question.answers.length - 1));
}

function toggleAsTyped() {
  showsAsTyped = !showsAsTyped;
  showAnswer(answerIndex);
}

/** Go on where the marker left off, unless all their work has been collected since. */
function showFirstAnswer() {
  const [name, subject] = session.get("place") ?? [];
  const last = queue.questions.find((one) => one.name === name);
  const isStillThere = last?.answers.some((answer) => answer.subject === subject);
  const hasOwnWork = session.edits.some((edit) => !session.isCollected(edit));
  if (isStillThere && hasOwnWork) showQuestion(last, subject);
  else showQuestion(queue.questions.find(isUnfinished) ?? queue.questions[0]);
}
