"use strict";
// Text reaches the page only as text nodes and attribute values, so nothing in the data becomes markup.

const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const thumbnails = new Map(data.thumbnails);
const parsedResponses = [];

function responsesOf(run) {
  return (parsedResponses[run] ??= JSON.parse(byId(`responses-${run}`).textContent));
}

function filled(node, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  for (const child of children.flat()) if (child) node.append(child);
  return node;
}

function html(tag, attributes = {}, ...children) {
  return filled(document.createElement(tag), attributes, children);
}

function svg(tag, attributes = {}, ...children) {
  return filled(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

const counted = (number) => number.toLocaleString("en");

// Draws one page of items at a time, which keeps the page quick however many there are.
// Returns the function that takes a new list of items.
function paged(list, pager, size, draw) {
  const [previous, position, next] = pager.children;
  let items = [];
  let page = 0;

  function show(wanted) {
    const pages = Math.ceil(items.length / size);
    page = wanted;
    list.replaceChildren(...items.slice(page * size, (page + 1) * size).map((item) => draw(item)));
    position.textContent = `Page ${counted(page + 1)} of ${counted(pages)}`;
    previous.disabled = page === 0;
    next.disabled = page + 1 >= pages;
    pager.hidden = pages < 2;
  }

  function turn(step) {
    show(page + step);
    list.parentElement.scrollIntoView();
  }

  previous.addEventListener("click", () => turn(-1));
  next.addEventListener("click", () => turn(1));
  return (given) => {
    items = given;
    show(0);
  };
}
