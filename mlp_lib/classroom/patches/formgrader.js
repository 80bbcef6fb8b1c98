// Added to Formgrader's pages, which know three states and show no refusal from the server.
(() => {
  // ---- The lists

  function afterRender(view, change) {
    if (!view) return;
    const render = view.prototype.render;
    view.prototype.render = function () {
      render.call(this);
      change(this, this.model.attributes);
    };
  }

  // A student with no points must not be shown with 0.
  function hideMissingScores(row, { state, has_points }) {
    if (has_points !== false) return;
    row.$el.find(".score, .code-score, .written-score, .task-score").empty();
    if (!row.$status) row.$score.text(state);
  }

  function showState(row, { state, note }) {
    if (["held", "flagged", "excused"].includes(state)) {
      const colour = state === "excused" ? "label-default" : "label-danger";
      row.$status.find(".label").attr("class", `label ${colour}`).text(state);
    }
    if (note && state !== "not autograded") {
      const style = "font-size: 85%; max-width: 32em; margin: 4px auto 0; overflow-wrap: anywhere; white-space: pre-line; text-align: left";
      const text = note.replaceAll(" || ", "\n").replaceAll(/ To settle it: | \| /g, "\n• ");
      row.$status.append($("<div/>", { style, text }));
    }
  }

  const lists = [window.SubmissionUI, window.SubmittedNotebookUI, window.StudentSubmissionUI, window.StudentSubmittedNotebookUI];
  for (const view of lists) afterRender(view, hideMissingScores);
  afterRender(window.SubmissionUI, showState);

  // ---- Saving

  // So that the server can tell this page's second save from another marker's.
  $.ajaxSetup({ headers: { "X-Page": String(Math.random()) } });
  $(document).ajaxError((event, response) => {
    if (response.status === 400 && response.responseJSON?.refusal) {
      $(".modal .btn:contains('Saving')").text("Save");
      alert(response.responseJSON.refusal);
    }
  });

  // ---- One submission's page

  if (!window.GradeUI) return;

  // Null for an empty box, and NaN for what is no number of points.
  function numberIn($box) {
    const text = $box.val().trim().replace(",", ".");
    if (text === "") return null;
    return /^(\d+\.?\d*|\.\d+)$/.test(text) ? Number(text) : NaN;
  }

  function whyNotSaved(view, score, extra) {
    const { max_score, manual_score } = view.model.attributes;
    if (Number.isNaN(score) || Number.isNaN(extra)) return "Not saved. Type a number from 0 up, such as 1.5.";
    if (score > max_score && score !== manual_score) return `Not saved: this is out of ${max_score}. For more, use extra credit.`;
    return "";
  }

  // Stock turns a score above the maximum into full marks, and takes any extra credit unasked.
  GradeUI.prototype.save = function () {
    const score = numberIn(this.$score);
    const extra = numberIn(this.$extra_credit);
    const { max_score, extra_credit } = this.model.attributes;
    const refusal = whyNotSaved(this, score, extra);
    const isSurprising = extra > max_score && extra !== extra_credit;
    if (refusal) alert(refusal);
    else if (!isSurprising || confirm(`Give ${extra} points of extra credit, where the maximum is ${max_score}?`)) {
      this.model.save({ manual_score: score, extra_credit: extra });
    }
    this.render();
  };

  // Each save says what this page shows. If it is refused, the boxes go back to what is stored.
  const save = Grade.prototype.save;
  Grade.prototype.save = function (changes) {
    const error = () => this.set({ manual_score: this.get("seen")[0], extra_credit: this.get("seen")[1] });
    return save.call(this, { ...changes, page_view: window.pageView }, { error, success: refreshHolds });
  };

  async function refreshHolds() {
    const holds = document.getElementById("holds-for-marker");
    if (!holds?.children.length) return;
    const page = new DOMParser().parseFromString(await $.get(location.href), "text/html");
    holds.replaceChildren(...page.getElementById("holds-for-marker").children);
  }

  // A box of the type "number" drops a decimal comma, so that 1,5 becomes 15.
  $("input.score, input.extra-credit").attr({ type: "text", inputmode: "decimal" });

  // Each note goes to its cell, and the top of the page links to it.
  $(() => {
    for (const note of document.querySelectorAll(".note-for-marker")) {
      const box = document.getElementById(note.dataset.cell);
      const panel = box?.closest(".panel");
      if (!panel) continue;
      panel.append(note);
      const link = $("<a/>", { href: `#${note.dataset.cell}`, text: note.dataset.label }).on("click", (event) => {
        event.preventDefault();
        box.focus({ preventScroll: true });
        $("body, html").stop();
        panel.scrollIntoView();
      });
      $("#notebook-container").prepend($("<p/>").append(link));
    }
    $("#notebook-container").prepend($("#holds-for-marker"));
  });
})();
