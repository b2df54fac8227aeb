// Draws each panel from its Vega-Lite specification, as wide as its place in the page.

const stored = (element) => JSON.parse(element.textContent);
const chartStyle = stored(document.getElementById("chart-style"));

function embed(place, spec, options) {
  // `ast` interprets expressions, since the page's policy forbids compiling them.
  const always = { actions: false, ast: true, hover: false, config: chartStyle };
  return vegaEmbed(place, spec, { ...always, ...options });
}

const drawings = new Map();

async function drawPanel(figure) {
  const place = figure.querySelector(".drawing");
  const width = Math.max(figure.clientWidth, figure.dataset.leastWidth);
  if (!figure.clientWidth || drawings.get(figure)?.width === width) return;
  drawings.get(figure)?.view.finalize();
  const fitted = { width, padding: 2, autosize: { type: "fit-x", contains: "padding" } };
  const spec = { ...stored(figure.querySelector("script")), ...fitted };
  const { view } = await embed(place, spec, { renderer: "svg" });
  drawings.set(figure, { view, width });
  figure.dispatchEvent(new Event("drawn", { bubbles: true }));
}

async function drawPanels() {
  document.body.ariaBusy = true;
  for (const figure of document.querySelectorAll("figure.panel")) {
    await drawPanel(figure).catch(console.error); // its table stays
    await new Promise((resume) => setTimeout(resume)); // so that the page answers meanwhile
  }
  document.body.ariaBusy = false;
}

// After the other scripts have set out the page.
let drawing = new Promise((resume) => setTimeout(resume)).then(drawPanels);
addEventListener("resize", () => (drawing = drawing.then(drawPanels)));
