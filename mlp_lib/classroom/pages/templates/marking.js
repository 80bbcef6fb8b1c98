// The page. Only `html`, `asked`, `model` and `earlier` are put in as HTML: typeset.py cleaned those.
const $ = (id) => document.getElementById(id);
const pile = JSON.parse($("pile").textContent);
const desk = new Desk(pile, complain, showMark);
const CHOICES = "xyzwv";
const REUSED_SHOWN = 6;
let question, index, isTyped = false, editedItem, pointsBefore;

function complain(text) {
  Object.assign($("problem"), { textContent: text, hidden: !text });
}

function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

const figure = (points) => String(Math.round(points * 100) / 100).replace("-", "−");
const signed = (points) => (points > 0 ? "+" : "") + figure(points);

// Null for an empty box, and NaN for what is no number of points.
function pointsIn(box) {
  const text = box.value.trim().replace(",", ".").replace("−", "-");
  const points = /^[-+]?(\d+\.?\d*|\.\d+)$/.test(text) && Math.abs(text) <= pile.maxPoints ? Number(text) : text ? NaN : null;
  box.setCustomValidity(Number.isNaN(points) ? "Type a number, such as 0.5 or -1." : "");
  return points;
}

// ---- What stands, and what is in doubt

const answer = () => question.answers[index];
const isScored = (edit) => Boolean(edit && (edit.ticks.length || edit.points !== null));
const fits = (edit, one, of = question) => edit.answer === one.digest && edit.maximum === of.worth;
const termsOf = (edit) => JSON.stringify([[...edit.ticks].sort(), edit.points || 0, isScored(edit), edit.text.trim(), edit.answer]);
const shownFor = (thread, of = question) => [...thread.standing, ...thread.rivals, desk.own(of.name, thread.subject)].filter(Boolean);

// The edit to show, and those to choose from if there is a choice.
function stateOf(thread, of = question) {
  const own = desk.own(of.name, thread.subject), isAnswer = "digest" in thread;
  const waiting = !isAnswer || thread.isInDoubt ? thread.rivals : [];
  const others = [...thread.standing.slice(-1), ...waiting].filter((edit) => !own || !(follows(own, edit) || termsOf(own) === termsOf(edit)));
  const isOpen = own ? others.length || (isAnswer && !fits(own, thread, of)) : thread.isInDoubt || waiting.length;
  const edit = isOpen && isAnswer ? undefined : own ?? others[0];
  return { edit, choices: isOpen ? [...others, own].filter(Boolean) : [] };
}

const isMarked = (one, of = question) => isScored(stateOf(one, of).edit);

function rubric() {
  const known = new Set(question.items.map((item) => item.subject));
  const added = desk.edits.filter((edit) => edit.is_item && edit.question === question.name && !known.has(edit.subject));
  const threads = added.map(({ subject }) => ({ subject, standing: [], rivals: [] })).sort((a, b) => a.subject.localeCompare(b.subject));
  return [...question.items, ...threads].map((thread) => ({ thread, ...stateOf(thread) }));
}

function offered() {
  const ticks = stateOf(answer()).edit?.ticks ?? [];
  return rubric().filter(({ edit }) => !edit.is_removed || ticks.includes(edit.subject));
}

function totalOf(mark, items) {
  const ticked = items.filter(({ edit }) => mark.ticks.includes(edit.subject));
  return Math.min(Math.max(ticked.reduce((sum, { edit }) => sum + edit.points, mark.points ?? 0), 0), question.worth);
}

// ---- Changing it

function mark(changes) {
  const { edit, choices } = stateOf(answer()), start = edit ?? { text: choices.find((one) => one.text)?.text };
  let { ticks = [], points = null, text = "" } = { ...start, ...changes };
  // With nothing ticked, an answer is unmarked again. One that came with a mark never loses it so.
  if (!ticks.length && [...answer().standing, ...answer().rivals].some(isScored)) points ??= 0;
  const about = { question: question.name, subject: answer().subject, answer: answer().digest, maximum: question.worth };
  desk.put({ ...about, ticks, points, text }, shownFor(answer()));
  showMark();
}

function toggle(item) {
  const { ticks = [], points = null } = stateOf(answer()).edit ?? {};
  mark({ ticks: ticks.includes(item) ? ticks.filter((one) => one !== item) : [...ticks, item], points: points || null });
}

function fullMarks() {
  const items = rubric(), ticks = items.filter(({ thread }) => thread.isAskedFor).map(({ edit }) => edit.subject);
  const short = question.worth - totalOf({ ticks }, items);
  mark({ ticks, points: short > 1e-9 ? short : null });
}

function setItem(thread, { text, points, is_removed }) {
  desk.put({ question: question.name, subject: thread.subject, is_item: true, text, points, is_removed }, shownFor(thread));
  showMark();
}

function openItem(item) {
  editedItem = item;
  $("item-text").value = item?.edit.text ?? "";
  $("item-points").value = item?.edit.points ?? "";
  $("item-removed").checked = item?.edit.is_removed;
  $("item-removed").parentNode.hidden = !item;
  $("item-dialog").showModal();
}

function closeItem(event) {
  event.preventDefault();
  const thread = editedItem?.thread ?? { subject: `added-${Date.now()}-${randomName()}`, standing: [], rivals: [] };
  $("item-dialog").close();
  document.activeElement.blur();
  setItem(thread, { text: $("item-text").value.trim(), points: pointsIn($("item-points")), is_removed: $("item-removed").checked });
  if (!editedItem) toggle(thread.subject);
}

// ---- Showing it

function choice(key, points, content, onclick) {
  const parts = [key && element("kbd", {}, key), points && element("b", {}, points), content];
  return element("button", { className: "choice", onclick }, ...parts.filter(Boolean));
}

function itemRow(item, number, ticks) {
  const { thread, edit, choices } = item, isTypeset = edit.text === thread.standing.at(-1)?.text;
  const text = element("span", isTypeset ? { innerHTML: thread.html } : { textContent: edit.text });
  const button = choice(number <= 9 && String(number), signed(edit.points), text, () => toggle(edit.subject));
  button.setAttribute("aria-pressed", ticks.includes(edit.subject));
  const row = element("div", { className: "item" }, button, element("button", { className: "edit", onclick: () => openItem(item) }, "edit"));
  const versions = choices.map((one) => choice("", signed(one.points), element("span", {}, `${one.by}: ${one.text}`), () => setItem(thread, one)));
  return versions.length ? [row, element("div", { className: "doubt" }, "Two markers changed this item. Choose:", ...versions)] : [row];
}

function markChoice(edit, number, items) {
  const ticked = items.filter((item) => edit.ticks.includes(item.edit.subject)).map((item) => `✓ ${item.edit.text}`);
  const notes = [edit.answer && edit.answer !== answer().digest && "for an earlier answer", edit.maximum && edit.maximum !== question.worth && `given out of ${edit.maximum}`];
  const lines = [[edit.by, ...notes].filter(Boolean).join(", "), ...ticked, edit.text && `“${edit.text}”`];
  const text = element("span", { className: "text" }, lines.filter(Boolean).join("\n"));
  return choice(CHOICES[number], isScored(edit) ? figure(totalOf(edit, items)) : "–", text, () => mark(edit));
}

function showMark() {
  const { edit, choices } = stateOf(answer()), items = rubric();
  $("items").replaceChildren(...offered().flatMap((item, at) => itemRow(item, at + 1, edit?.ticks ?? [])));
  $("doubt").replaceChildren("To decide: take a mark, or give a new one.", ...choices.map((one, at) => markChoice(one, at, items)));
  $("doubt").hidden = !choices.length;
  $("total").textContent = isScored(edit) ? `${figure(totalOf(edit, items))} of ${question.worth}` : "not marked";
  for (const [box, value] of [[$("points"), edit?.points ?? ""], [$("comment"), edit?.text ?? ""]]) {
    if (box !== document.activeElement) box.value = value;
  }
  $("comment").disabled = $("reuse").hidden = choices.length > 0;
  pointsIn($("points"));
  showComments();
  showProgress();
}

function showComments() {
  const uses = new Map(), typed = document.activeElement === $("comment") ? $("comment").value.toLowerCase() : "";
  for (const one of question.answers) {
    const text = one !== answer() && stateOf(one).edit?.text;
    if (text && !text.includes("[name]") && text.toLowerCase().includes(typed)) uses.set(text, (uses.get(text) ?? 0) + 1);
  }
  const texts = [...uses.keys()].sort((a, b) => uses.get(b) - uses.get(a)).slice(0, REUSED_SHOWN);
  $("reuse").replaceChildren(...texts.map((text) => choice("", "", element("span", { className: "quiet" }, text), () => mark({ text }))));
}

function showProgress() {
  const done = question.answers.filter((one) => isMarked(one)).length, unsaved = desk.unsaved;
  Object.assign($("bar"), { max: question.answers.length, value: done });
  $("progress").textContent = `${done} of ${question.answers.length} marked`;
  $("unsaved").textContent = unsaved ? `${unsaved} not yet saved` : "";
  $("done").hidden = pile.questions.some(isUnfinished);
}

const isUnfinished = (of) => of.answers.some((one) => !isMarked(one, of));

function go(to) {
  index = (to + question.answers.length) % question.answers.length;
  desk.set("place", [question.name, answer().subject]);
  document.activeElement.blur();
  $("place").textContent = `Answer ${index + 1} of ${question.answers.length}`;
  $("answer").innerHTML = answer().html;
  if (isTyped || !answer().html) $("answer").replaceChildren(element("pre", {}, answer().typed || "(blank)"));
  $("earlier").replaceChildren(...answer().earlier.flatMap((innerHTML) => [element("p", { className: "quiet" }, "The earlier answer:"), element("div", { className: "written answer", innerHTML })]));
  $("work").scrollTop = 0;
  showMark();
}

function turnTo(next, subject) {
  question = next;
  $("question").value = question.name;
  $("asked").innerHTML = question.asked;
  $("model").innerHTML = question.model ?? "This course was made without the reference notebooks, so it has none.";
  const at = question.answers.findIndex((one) => (subject ? one.subject === subject : !isMarked(one)));
  go(Math.max(at, 0));
}

function nextToMark() {
  const open = question.answers.map((one, at) => (isMarked(one) ? -1 : at)).filter((at) => at >= 0);
  const other = pile.questions.find(isUnfinished);
  if (open.length) go(open.find((at) => at > index) ?? open[0]);
  else if (other) turnTo(other);
  else go(Math.min(index + 1, question.answers.length - 1));
}

// ---- Keys

const KEYS = {
  a: fullMarks,
  0: () => mark({ ticks: [], points: 0 }),
  "+": () => openItem(),
  p: () => $("points").select(),
  c: () => $("comment").focus(),
  t: () => ((isTyped = !isTyped), go(index)),
  s: () => (desk.save(), showProgress()),
  Enter: nextToMark,
  ArrowRight: () => go(index + 1),
  ArrowLeft: () => go(index - 1),
};

function actionFor({ key, code, target, shiftKey, repeat }) {
  const reusable = [$("comment"), ...$("reuse").children], at = reusable.indexOf(target);
  const neighbour = at >= 0 && reusable[at + { ArrowDown: 1, ArrowUp: -1 }[key]];
  if (neighbour) return () => neighbour.focus();
  if (target.matches("input, textarea, select")) {
    const isFinished = key === "Escape" || (key === "Enter" && !shiftKey && target.reportValidity());
    return isFinished && (() => (target.blur(), showMark()));
  }
  if (key === "Enter" && target.matches("button")) return;
  if (repeat && !key.startsWith("Arrow")) return;
  const digit = !KEYS[key] && /^Digit\d$/.test(code) ? code.at(-1) : key; // as on a French keyboard
  if (/^[1-9]$/.test(digit)) return offered()[digit - 1] && (() => toggle(offered()[digit - 1].edit.subject));
  const chosen = key.length === 1 && stateOf(answer()).choices[CHOICES.indexOf(key.toLowerCase())];
  return chosen ? () => mark(chosen) : KEYS[digit] ?? KEYS[key.toLowerCase()];
}

addEventListener("keydown", (event) => {
  if ($("item-dialog").open || event.isComposing || event.altKey) return;
  const isSave = event.key === "s", action = event.ctrlKey || event.metaKey ? isSave && KEYS.s : actionFor(event);
  if (action) event.preventDefault(), action();
});
// After a click, Enter moves on rather than pressing that button again.
addEventListener("click", ({ target, detail }) => detail && target.closest("button")?.blur());
addEventListener("beforeunload", (event) => desk.isForgetful && desk.unsaved && event.preventDefault());

for (const [id, key] of Object.entries({ all: "a", none: 0, add: "+", save: "s", next: "Enter", back: "ArrowLeft" })) $(id).onclick = KEYS[key];
$("comment").oninput = () => mark({ text: $("comment").value });
$("points").onfocus = () => (pointsBefore = stateOf(answer()).edit?.points ?? null);
$("points").oninput = () => mark({ points: Number.isNaN(pointsIn($("points"))) ? pointsBefore : pointsIn($("points")) });
$("item-points").oninput = () => pointsIn($("item-points"));
$("item-form").onsubmit = closeItem;
$("item-cancel").onclick = () => $("item-dialog").close();
$("load").onclick = () => $("file").click();
$("file").onchange = async () => {
  complain(desk.load(await $("file").files[0].text()));
  $("file").value = "";
  showMark();
};
$("question").append(...pile.questions.map(({ name }) => new Option(name)));
$("question").onchange = () => turnTo(pile.questions[$("question").selectedIndex]);

const [lastQuestion, lastSubject] = desk.get("place") ?? [];
const resumed = pile.questions.find(({ name, answers }) => name === lastQuestion && answers.some((one) => one.subject === lastSubject));
const isFresh = desk.edits.every(({ id }) => desk.known.has(id));
if (resumed && !isFresh) turnTo(resumed, lastSubject);
else turnTo(pile.questions.find(isUnfinished) ?? pile.questions[0]);
