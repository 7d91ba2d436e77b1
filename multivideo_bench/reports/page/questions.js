// The question browser, and the card that shows one row.

const OUTCOME_NAMES = new Map([...byId("outcome").options].map((option) => [option.value, option.text]));
const FINISHES = new Map([
  ["length", "Cut off at the token limit."],
  ["cell_limit", "Cut off at a spreadsheet's cell limit."],
]);
const CONTEXT = 320;

const outcomeName = (row) => (row.credit ? `credit ${row.credit}` : OUTCOME_NAMES.get(row.outcome));

function questionCard(position, run) {
  const question = data.questions[position];
  const row = data.runs[run].rows[position];
  return html("article", { class: "panel question", "data-id": question.id },
    cardHeading(question, row),
    videoStrips(question),
    html("div", {}, html("p", { class: "asked" }, question.text), options(question, row)),
    html("div", {}, response(responsesOf(run)[position], row), readings(row), otherRuns(position, run)),
  );
}

function cardHeading(question, row) {
  const difficulty = "difficulty" in question && `difficulty ${question.difficulty}`;
  const lost = row.outcome === "correct" && row.broken;
  return html("header", {},
    html("span", { class: `badge ${row.outcome}` }, outcomeName(row)),
    html("b", {}, question.id),
    html("span", {}, [question.task, question.subtask, difficulty].filter(Boolean).join(" · ")),
    [lost && "lost to an ancestor", row.disagree && "rules disagree", ...(question.flags ?? [])]
      .map((text) => text && html("span", { class: "badge flag" }, text.replaceAll("_", " "))),
  );
}

// A stretch's key is "path#t=start,end", where either time may be left out.
function videoName(key) {
  return key.replace(/#t=([^,#]*),([^,#]*)$/, (_, start, end) => ` (${start || 0} s to ${end ? `${end} s` : "the end"})`);
}

function videoStrips(question) {
  const keys = question.videos ?? [];
  const videos = keys.map(videoName);
  const strips = keys.map((key, index) => {
    const name = videos[index];
    const caption = keys.length < 2 ? name : `Video ${index + 1}${name === key ? "" : `: ${name}`}`;
    return thumbnails.has(key) && html("figure", { title: name },
      html("img", { src: thumbnails.get(key), alt: `Frames of ${name}` }),
      html("figcaption", {}, caption),
    );
  });
  if (strips.some(Boolean)) return html("div", { class: "videos" }, strips);
  if (videos.length < 2) return videos.length && html("p", { class: "videos remark" }, videos[0]);
  return html("details", { class: "videos remark" },
    html("summary", {}, `${videos.length} videos`),
    html("ol", {}, videos.map((name) => html("li", {}, name))),
  );
}

function options(question, row) {
  const { choices, gold, right = [] } = row.rotated ?? question;
  const reference = !right.length && html("p", { class: "reference" }, html("small", {}, "Reference "), gold);
  if (!choices) return reference;
  const items = choices.map((text, index) => {
    const letter = question.labels[index];
    const roles = [right.includes(letter) && "gold", row.chosen?.includes(letter) && "chosen"].filter(Boolean);
    return html("li", { class: roles.join(" ") },
      html("b", {}, letter), html("span", {}, text), html("small", {}, roles.join(", ")),
    );
  });
  return html("div", {},
    html("ul", { class: "options" }, items),
    reference,
    row.rotated && html("p", { class: "remark" }, "Options and letters are rotated, as the model saw them."),
  );
}

function response(text, row) {
  const notes = [row.error, FINISHES.get(row.finish)].map((note) => note && html("p", { class: "note" }, note));
  if (!text) return html("div", {}, html("p", { class: "remark" }, "No response."), notes);
  // Python counts code points, and a JavaScript string UTF-16 units.
  const characters = Array.from(text);
  const [start, end] = row.span ?? [characters.length, characters.length];
  const box = html("pre", { class: "response" });
  const part = (from, to) => characters.slice(from, to).join("");
  function show(from, to) {
    filled(box, {}, [
      from > 0 && "… ", part(from, start),
      end > start && html("mark", {}, part(start, end)),
      part(end, to), to < characters.length && " …",
    ]);
  }
  if (characters.length <= 3 * CONTEXT) {
    show(0, characters.length);
    return html("div", {}, box, notes);
  }
  show(Math.max(0, start - 2 * CONTEXT), end + CONTEXT);
  const more = html("button", { type: "button" }, `Show all ${counted(characters.length)} characters`);
  more.addEventListener("click", () => {
    box.replaceChildren();
    show(0, characters.length);
    more.remove();
  });
  return html("div", {}, box, more, notes);
}

function readings(row) {
  return html("ul", { class: "readings" }, row.readings.map(([rule, answer, reason, method]) =>
    html("li", {},
      `${rule} rule: `, answer && html("b", {}, answer.length > 60 ? `${answer.slice(0, 60)}…` : answer),
      `${answer ? ", " : ""}${reason}`, method && method !== reason && ` (${method.replaceAll("_", " ")})`,
    ),
  ));
}

function otherRuns(position, shown) {
  const buttons = data.runs.map(({ name, rows }, run) => {
    const row = rows[position];
    if (!row) return null;
    const button = html("button", { type: "button", "aria-pressed": run === shown },
      html("i", { class: row.outcome }), `${name}: ${outcomeName(row)}`,
    );
    button.addEventListener("click", () => button.closest(".question").replaceWith(questionCard(position, run)));
    return button;
  });
  return data.runs.length > 1 && html("p", { class: "others" }, buttons);
}

function runsDisagree(position) {
  const rows = data.runs.map(({ rows }) => rows[position]).filter(Boolean);
  return new Set(rows.map((row) => row.outcome === "correct")).size > 1;
}

function matchingQuestions(run) {
  const [task, outcome, search] = ["task", "outcome", "search"].map((id) => byId(id).value);
  const [rules, runs, flagged] = ["rules-disagree", "runs-disagree", "flagged"].map((id) => byId(id).checked);
  const wanted = search.trim();
  const pattern = new RegExp(wanted.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"), "i");
  const mentions = (question, position) =>
    [question.id, question.text, question.choices ?? question.gold, question.videos, responsesOf(run)[position]]
      .flat().some((text) => text && pattern.test(text));
  const found = [...data.questions.keys()].filter((position) => {
    const question = data.questions[position];
    const row = data.runs[run].rows[position];
    return row
      && (!task || question.task === task)
      && (!outcome || row.outcome === outcome)
      && (!rules || row.disagree)
      && (!runs || runsDisagree(position))
      && (!flagged || question.flags)
      && (!wanted || mentions(question, position));
  });
  // The row with exactly this id comes first.
  const exact = (position) => data.questions[position].id === wanted;
  return found.sort((first, second) => exact(second) - exact(first));
}

function browseQuestions() {
  const run = () => Number(byId("run").value);
  const show = paged(byId("question-list"), byId("question-pager"), 20, (at) => questionCard(at, run()));
  function update() {
    const found = matchingQuestions(run());
    const scored = data.runs[run()].rows.filter(Boolean);
    byId("question-count").value = `${counted(found.length)} of ${counted(scored.length)} questions`;
    show(found);
  }
  byId("questions").querySelector(".filters").addEventListener("input", update);
  update();
}

browseQuestions();
