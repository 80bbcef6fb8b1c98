// Strokes go to the kernel, in shares of the pad's width. What the network made of them comes back.
const SIDE = 440; // twice its size on the page, for sharp screens
const LEAST_MOVE = 0.008;
const NO_ANSWER = {
  pixels: Array(784).fill(0),
  chances: Array(10).fill(0),
  text: "No answer from your network. The kernel is busy, or has been restarted.",
};

function render({ model, el }) {
  el.classList.add("mlp-pad");
  el.innerHTML = `
    <div class="panes">
      <div><canvas class="paper" width="${SIDE}" height="${SIDE}" role="img" aria-label="A square to draw a digit in"></canvas>
        <div><button class="clear">Clear</button> <button class="example">An example</button></div></div>
      <div><canvas class="seen" width="28" height="28" role="img" aria-label="The 28 by 28 image"></canvas><div>What the network sees</div></div>
      <div class="bars">${[..."0123456789"].map((digit) => `<div><b>${digit}</b><span class="track"><span></span></span><span class="figure"></span></div>`).join("")}</div>
    </div>
    <div role="status"></div>`;
  const paper = el.querySelector(".paper");
  let pointer = null, examples = 0, watch;

  // With a dead or busy kernel, the last reading would seem to be of the new drawing.
  function send(strokes) {
    clearTimeout(watch);
    watch = setTimeout(() => (model.get("reading").points ?? 0) === strokes.flat().length || show(NO_ANSWER), 3000);
    model.set("strokes", strokes);
    model.save_changes();
  }

  function place({ clientX, clientY }) {
    const { left, top, width } = paper.getBoundingClientRect();
    return [clientX - left, clientY - top].map((at) => Math.round(1000 * Math.min(Math.max(at / width, 0), 1)) / 1000);
  }

  paper.onpointerdown = (event) => {
    if (event.button || !event.isPrimary) return;
    paper.setPointerCapture((pointer = event.pointerId));
    send([...model.get("strokes"), [place(event)]]);
  };
  paper.onpointermove = (event) => {
    const strokes = model.get("strokes"), last = strokes.at(-1), [x, y] = place(event);
    if (event.pointerId === pointer && last && Math.hypot(x - last.at(-1)[0], y - last.at(-1)[1]) > LEAST_MOVE) {
      send([...strokes.slice(0, -1), [...last, [x, y]]]);
    }
  };
  paper.onpointerup = paper.onpointercancel = () => (pointer = null);
  el.querySelector(".clear").onclick = () => send([]);
  el.querySelector(".example").onclick = () => send(model.get("examples")[examples++ % model.get("examples").length]);

  function drawStrokes() {
    const pen = Object.assign(paper.getContext("2d"), { lineWidth: 16, lineCap: "round", lineJoin: "round" });
    pen.clearRect(0, 0, SIDE, SIDE);
    for (const stroke of model.get("strokes")) {
      pen.beginPath();
      for (const [x, y] of [stroke[0], ...stroke]) pen.lineTo(x * SIDE, y * SIDE);
      pen.stroke();
    }
  }

  function show({ pixels, chances, text }) {
    const image = new ImageData(Uint8ClampedArray.from(pixels.flatMap((ink) => [0, 0, 0, 255 * ink])), 28);
    el.querySelector(".seen").getContext("2d").putImageData(image, 0, 0);
    el.querySelectorAll(".bars > div").forEach((row, digit) => {
      row.querySelector(".track > span").style.width = row.querySelector(".figure").textContent = `${Math.round(100 * chances[digit])}%`;
    });
    el.querySelector("[role=status]").textContent = text;
  }

  const showReading = () => show(model.get("reading"));
  model.on("change:strokes", drawStrokes);
  model.on("change:reading", showReading);
  drawStrokes();
  showReading();
}

export default { render };
