// The keyboard and the buttons.
//
// Most shortcuts are plain letters, so they must never fire in the middle of a sentence. They go
// off as soon as a text box gets the focus, and they stay off wherever Enter or Tab then moves it.
// Only Esc, Ctrl+Enter or a click turns them on again.

const SHORTCUTS = new Map([
  ["a", giveFullMarks],
  ["0", giveNoMarks],
  ["+", () => openItemDialog()],
  ["p", focusPointsBox],
  ["c", focusCommentBox],
  ["u", undo],
  ["t", toggleAsTyped],
  ["s", saveMarks],
  ["Enter", showNextUnmarked],
  ["ArrowRight", () => showAnswer(answerIndex + 1)],
  ["ArrowLeft", () => showAnswer(answerIndex - 1)],
]);

let shortcutsAreOn = true;

function setShortcuts(areOn) {
  shortcutsAreOn = areOn;
  $("shortcuts").hidden = !areOn;
  $("typing").hidden = areOn;
}

function isTextBox(target) {
  return target.matches("input, textarea");
}

function focusPointsBox() {
  $("points").focus();
  $("points").select();
}

function focusCommentBox() {
  $("reuse").scrollIntoView({ block: "nearest" });
  $("comment").focus();
}

function leaveBox() {
  document.activeElement.blur();
  showMark();
}

function stopTyping() {
  leaveBox();
  setShortcuts(true);
}

function stopTypingAndGoOn() {
  if (!$("points").reportValidity()) return;
  stopTyping();
  showNextUnmarked();
}

/** Where ↓ or ↑ leads among the comment box and the comments below it, if anywhere. */
function neighbouringComment({ key, target }) {
  const box = $("comment");
  if (target === box && box.selectionStart < box.value.length) return undefined;
  const stops = [box, ...$("reuse").children];
  const index = stops.indexOf(target);
  if (index < 0) return undefined;
  if (key === "ArrowDown") return stops[index + 1];
  if (key === "ArrowUp") return stops[index - 1];
  return undefined;
}

// Each of the next three functions returns what a key does, or undefined to leave it to the browser.

function actionWithControl({ key, target, shiftKey }) {
  if (key === "s") return saveMarks;
  if (key === "Enter") return stopTypingAndGoOn;
  if (key === "z" && !shiftKey && !isTextBox(target)) return undo;
  return undefined;
}

function actionWhileTyping(event) {
  if (event.key === "Escape") return stopTyping;
  if (event.key === "Enter" && event.target === $("points")) {
    return $("points").reportValidity() ? leaveBox : undefined;
  }
  const neighbour = neighbouringComment(event);
  if (neighbour) return () => neighbour.focus();
  return undefined;
}

function actionOfShortcut({ key, code, target, repeat }) {
  if (target.matches("select")) return key === "Escape" ? leaveBox : undefined;
  if (key === "Enter" && target.matches("button")) return undefined;
  if (repeat && !key.startsWith("Arrow")) return undefined;

  let name = key.length === 1 ? key.toLowerCase() : key;
  // On a French keyboard, the digits' keys give other signs unless Shift is held.
  if (!SHORTCUTS.has(name) && /^Digit\d$/.test(code)) name = code.at(-1);

  if (/^[1-9]$/.test(name)) {
    const item = listedItems()[Number(name) - 1];
    return item ? () => toggleItem(item) : undefined;
  }
  if (CONFLICT_KEYS.includes(name)) {
    const mark = stateOfAnswer(currentAnswer()).conflict[CONFLICT_KEYS.indexOf(name)];
    return mark ? () => giveMark(mark) : undefined;
  }
  return SHORTCUTS.get(name);
}

addEventListener("keydown", (event) => {
  if (event.isComposing || event.altKey) return;
  if ($("item-dialog").open) {
    if (event.key === "Escape") setShortcuts(true); // and the browser closes the dialog
    return;
  }
  let action;
  if (event.ctrlKey || event.metaKey) action = actionWithControl(event);
  else if (shortcutsAreOn) action = actionOfShortcut(event);
  else action = actionWhileTyping(event);
  if (action) {
    event.preventDefault();
    action();
  }
});

addEventListener("focusin", ({ target }) => {
  if (!isTextBox(target)) return;
  setShortcuts(false);
  hasTypedInBox = false;
});

addEventListener("click", ({ target, detail }) => {
  if (detail === 0) return; // Enter or Space pressed a button
  target.closest("button")?.blur(); // so that Enter goes on, and does not press it again
  if (!isTextBox(document.activeElement)) setShortcuts(true);
});

addEventListener("beforeunload", (event) => {
  if (!session.canStore && session.unsavedCount > 0) event.preventDefault();
});

$("all").onclick = giveFullMarks;
$("none").onclick = giveNoMarks;
$("add").onclick = () => openItemDialog();
$("back").onclick = () => showAnswer(answerIndex - 1);
$("undo").onclick = undo;
$("next").onclick = showNextUnmarked;
$("save").onclick = saveMarks;
$("load").onclick = () => $("file").click();
$("file").onchange = loadMarks;

$("comment").oninput = () => typeMark({ text: $("comment").value });
$("points").onfocus = () => {
  pointsBeforeTyping = currentMark()?.points ?? null;
};
$("points").oninput = () => {
  const points = parsePoints($("points").value);
  typeMark({ points: Number.isNaN(points) ? pointsBeforeTyping : points });
};

$("item-points").oninput = () => validatePointsBox($("item-points"));
$("item-form").onsubmit = submitItemDialog;
$("item-cancel").onclick = () => $("item-dialog").close();

$("question").append(...queue.questions.map(({ name }) => new Option(name)));
$("question").onchange = () => showQuestion(queue.questions[$("question").selectedIndex]);

showFirstAnswer();
