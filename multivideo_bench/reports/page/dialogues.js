// Each dialogue as its turns in a row: answer edges arch above them, episodic edges below.

const STEP = 52;
const RADIUS = 14;

const turnName = (position) => `T${data.questions[position].turn}`;
const parentsOf = (position) => data.questions[position].parents ?? [];
const archHeight = (distance) => Math.min(14 + 9 * distance, 90);

// The wrong turns on whose answers a later turn builds.
function breaks(turns, rows) {
  const needed = new Set(turns.flatMap(parentsOf).filter(([, type]) => type === "answer").map(([at]) => at));
  return turns.filter((turn) => needed.has(turn) && fate(rows[turn]) === "wrong");
}

function fate(row) {
  if (row.outcome === "correct") return row.broken ? "lost" : "correct";
  return row.outcome === "ungraded" ? "ungraded" : "wrong";
}

function edgeShapes({ from, to, type, broken }) {
  const side = type === "answer" ? -1 : 1;
  const [left, right] = [from * STEP + 4, to * STEP - 4];
  const [foot, top] = [side * RADIUS, side * (RADIUS + archHeight(to - from))];
  const style = `${type}${broken ? " broken" : ""}`;
  return [
    svg("path", { class: `edge ${style}`, d: `M${left} ${foot}C${left} ${top} ${right} ${top} ${right} ${foot + side * 5}` }),
    svg("path", { class: `arrow ${style}`, d: `M${right} ${foot}l-4.5 ${side * 7}h8z` }),
  ];
}

function turnNode(position, place, row, open) {
  const state = fate(row);
  const verdict = state === "lost" ? "right, but lost to an ancestor" : OUTCOME_NAMES.get(row.outcome);
  const node = svg("g", { class: `turn ${state}`, transform: `translate(${place * STEP})`, tabindex: 0, role: "button" },
    svg("title", {}, `${turnName(position)}, ${verdict}: ${data.questions[position].text ?? ""}`),
    svg("circle", { r: RADIUS }),
    svg("text", { y: 4 }, turnName(position)),
  );
  node.addEventListener("click", () => open(node, position));
  node.addEventListener("keydown", (event) => event.key === "Enter" && open(node, position));
  return node;
}

function graph(turns, rows, open) {
  const places = new Map(turns.map((position, place) => [position, place]));
  const edges = turns.flatMap((position) => parentsOf(position).map(([parent, type]) => (
    { from: places.get(parent), to: places.get(position), type, broken: type === "answer" && rows[parent].broken }
  )));
  const room = (type) => RADIUS + 6 + edges.reduce(
    (most, edge) => Math.max(most, edge.type === type ? 0.8 * archHeight(edge.to - edge.from) : 0), 0,
  );
  const [above, margin] = [room("answer"), RADIUS + 6];
  const [width, height] = [(turns.length - 1) * STEP + 2 * margin, above + room("episodic")];
  return svg("svg", { width, height, viewBox: `${-margin} ${-above} ${width} ${height}` },
    edges.flatMap(edgeShapes),
    turns.map((position, place) => turnNode(position, place, rows[position], open)),
  );
}

function story(turns, rows) {
  const named = (found) => found.slice(0, 8).map(turnName).join(", ") + (found.length > 8 ? " and more" : "");
  const having = (state) => turns.filter((turn) => fate(rows[turn]) === state);
  const [broke, lost] = [breaks(turns, rows), having("lost")];
  return [
    html("span", {}, `${having("correct").length + lost.length} of ${turns.length} right.`),
    having("ungraded").length && html("span", {}, `${named(having("ungraded"))} not graded.`),
    broke.length && html("span", { class: "broke" }, `Chain broke at ${named(broke)}.`),
    lost.length && html("span", {}, `That cost ${named(lost)} ${lost.length > 1 ? "their" : "its"} credit.`),
  ];
}

function dialogueCard(turns, run) {
  const { rows } = data.runs[run];
  const name = data.questions[turns[0]].dialogue;
  const detail = html("div");
  let selected = null;
  function open(node, position) {
    selected?.classList.remove("selected");
    selected = selected === node ? null : node;
    selected?.classList.add("selected");
    detail.replaceChildren(selected ? questionCard(position, run) : "");
  }
  return html("article", { class: "panel dialogue", "data-id": name },
    html("header", {}, html("b", {}, name), story(turns, rows)),
    html("div", { class: "scroll" }, graph(turns, rows, open)),
    detail,
  );
}

function browseDialogues() {
  const run = () => Number(byId("dialogue-run").value);
  const show = paged(byId("dialogue-list"), byId("dialogue-pager"), 8, (turns) => dialogueCard(turns, run()));
  function update() {
    const { rows } = data.runs[run()];
    const scored = data.dialogues.map((turns) => turns.filter((turn) => rows[turn])).filter((turns) => turns.length);
    const found = scored.filter((turns) => !byId("only-broken").checked || breaks(turns, rows).length);
    byId("dialogue-count").value = `${counted(found.length)} of ${counted(scored.length)} dialogues. Select a turn to read it.`;
    show(found);
  }
  byId("dialogues").querySelector(".filters").addEventListener("input", update);
  update();
}

if (byId("dialogues")) browseDialogues();
