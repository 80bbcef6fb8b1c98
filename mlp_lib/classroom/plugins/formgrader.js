// Added to Formgrader's pages, which know three states and show no error from a dialog.
if (window.SubmissionUI) {
  const render = SubmissionUI.prototype.render;
  SubmissionUI.prototype.render = function () {
    render.call(this);
    const { state, note, has_points } = this.model.attributes;
    if (["held", "flagged", "excused"].includes(state)) {
      const colour = state === "excused" ? "label-default" : "label-danger";
      this.$status.find(".label").attr("class", `label ${colour}`).text(state);
    }
    if (!has_points) this.$score.empty();
    if (note && state !== "not autograded") {
      const style = "font-size: 85%; max-width: 24em; margin: 4px auto 0; overflow-wrap: anywhere";
      this.$status.append($("<div/>", { style, text: note }));
    }
  };
}
// So that the server can tell this page's second save from another marker's.
$.ajaxSetup({ headers: { "X-Page": String(Math.random()) } });
$(document).ajaxError((event, response) => {
  if (response.status === 400 && response.responseJSON?.refusal) {
    $(".modal .btn:contains('Saving')").text("Save");
    alert(response.responseJSON.refusal);
  }
});
// Each note goes to its cell, and the top of the page links to it.
$(() => {
  for (const note of document.querySelectorAll(".note-for-marker")) {
    const panel = document.getElementById(note.dataset.cell)?.closest(".panel");
    panel?.append(note);
    const link = $("<a/>", { href: `#${note.dataset.cell}`, text: note.dataset.link });
    $("#notebook-container").prepend($("<p/>").append(link));
  }
});
