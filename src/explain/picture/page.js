// Folds, pans and zooms the cards. RECORDS has a row for each, level by level.
const svg = document.querySelector("svg");
const [cardLayer, edgeLayer] = ["view", "edges"].map((id) => document.getElementById(id));
const cards = document.querySelector("template").content.querySelectorAll(".node");
const edges = document.querySelector("template").content.querySelectorAll(".edge");
const nodes = RECORDS.map(([parent, width, above, height, offset, absent, atFirst], index) => ({
  parent, width, above, height, offset, absent, atFirst,
  card: cards[index], edge: edges[index - 1], children: [], size: 1 + absent,
}));
for (const node of nodes) {
  node.parent = nodes[node.parent];
  node.parent?.children.push(node);
  node.depth = node.parent ? node.parent.depth + 1 : 0;
}
for (const node of nodes.slice(1).reverse()) node.parent.size += node.size;

const view = { x: 0, y: 0, scale: 1 };
const number = (value) => value.toLocaleString("en-US");
let bounds;

// The same places as in the SVG. An outline holds a subtree's left and right edge at each level.
function place(shown) {
  for (const node of [...shown].reverse()) {
    const children = node.children.filter((child) => child.isShown);
    const outline = [];
    for (const child of children) {
      const gaps = child.outline.slice(0, outline.length).map(([left], level) => outline[level][1] + ACROSS - left);
      child.x = gaps.length ? Math.max(...gaps) : 0;
      child.outline.forEach(([left, right], level) => {
        outline[level] = [outline[level]?.[0] ?? left + child.x, right + child.x];
      });
      child.outline = null;
    }
    const middle = Math.trunc((children.at(-1)?.x ?? 0) / 2);
    for (const child of children) child.x -= middle;
    node.outline = [[-node.width / 2, node.width / 2], ...outline.map((sides) => sides.map((x) => x - middle))];
  }
  const levels = [];
  const left = Math.min(...nodes[0].outline.flat());
  for (const node of shown) {
    node.x = node.parent ? node.parent.x + node.x : -left;
    const level = (levels[node.depth] ??= { above: 0, height: 0 });
    level.above = Math.max(level.above, node.above);
    level.height = Math.max(level.height, node.height);
  }
  levels.forEach((level, depth) => {
    level.start = depth ? levels[depth - 1].end + DOWN : 0;
    level.end = level.start + level.above + level.height;
  });
  for (const node of shown) node.y = levels[node.depth].start + levels[node.depth].above;
  bounds = { width: Math.max(...nodes[0].outline.flat()) - left, height: levels.at(-1).end };
  return levels;
}

function drawTag(node) {
  const text = node.card.querySelector(".fold text");
  if (!text) return;
  const folded = node.children.reduce((sum, child) => sum + (child.isShown ? 0 : child.size), node.absent);
  text.removeAttribute("textLength");
  text.textContent = folded ? `+${number(folded)} folded` : "\u2212";
  const width = text.textContent.length * 6 + 12;
  text.previousSibling.setAttribute("x", -width / 2);
  text.previousSibling.setAttribute("width", width);
  if (node.children.length) node.card.setAttribute("aria-expanded", node.children.every((child) => child.isShown));
}

function draw() {
  for (const node of nodes) {
    node.isShown = !node.parent || (node.isOpen && node.parent.isShown);
    for (const [element, layer] of [[node.card, cardLayer], [node.edge, edgeLayer]]) {
      if (!node.isShown) element.remove();
      else if (element && !element.isConnected) layer.append(element);
    }
  }
  const shown = nodes.filter((node) => node.isShown);
  const levels = place(shown);
  for (const node of shown) {
    node.card.setAttribute("transform", `translate(${node.x} ${node.y})`);
    drawTag(node);
    if (!node.parent) continue;
    const from = node.parent.x + node.offset, top = levels[node.depth - 1].end, bend = top + DOWN / 2;
    const curve = `C${from} ${bend} ${node.x} ${bend} ${node.x} ${top + DOWN}`;
    node.edge.setAttribute("d", `M${from} ${node.parent.y + node.parent.height}V${top}${curve}V${node.y - node.above}`);
  }
  document.getElementById("count").textContent = `Showing ${number(shown.length)} of ${number(nodes[0].size)} nodes.`;
}

function pan(dx, dy) {
  view.x += dx;
  view.y += dy;
  cardLayer.setAttribute("transform", `translate(${view.x} ${view.y}) scale(${view.scale})`);
}

function zoom(factor, x = svg.clientWidth / 2, y = svg.clientHeight / 2) {
  factor = Math.min(Math.max(view.scale * factor, 1e-4), 8) / view.scale;
  view.scale *= factor;
  pan((x - view.x) * (1 - factor), (y - view.y) * (1 - factor));
}

function fit() {
  view.scale = Math.min(1.25, svg.clientWidth / (bounds.width + 40), svg.clientHeight / (bounds.height + 40)) || 1;
  pan((svg.clientWidth - bounds.width * view.scale) / 2 - view.x, 20 * view.scale - view.y);
}

function showOnly(isOpen) {
  for (const node of nodes) node.isOpen = isOpen(node);
  draw();
  fit();
}

// The card stays under the pointer while the others make room.
function toggle(node) {
  const { x, y } = node, open = node.children.some((child) => !child.isShown);
  for (const child of node.children) child.isOpen = open;
  draw();
  pan((x - node.x) * view.scale, (y - node.y) * view.scale);
}

let pointer = null, travelled = 0;
svg.onpointerdown = (event) => { pointer = event; travelled = 0; };
onpointerup = onpointercancel = () => { pointer = null; };
onpointermove = (event) => {
  if (event.pointerId !== pointer?.pointerId) return;
  const dx = event.clientX - pointer.clientX, dy = event.clientY - pointer.clientY;
  travelled += Math.hypot(dx, dy);
  pointer = event;
  pan(dx, dy);
};
svg.addEventListener("wheel", (event) => {
  event.preventDefault();
  const { left, top } = svg.getBoundingClientRect();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), event.clientX - left, event.clientY - top);
}, { passive: false });

for (const node of nodes.filter((node) => node.children.length)) {
  node.card.setAttribute("role", "button");
  node.card.setAttribute("tabindex", 0);
  node.card.onclick = () => { if (travelled < 5) toggle(node); };
  node.card.onkeydown = (event) => { if (event.key === "Enter" || event.key === " ") toggle(node); };
}
const actions = {
  "zoom-in": () => zoom(1.4),
  "zoom-out": () => zoom(1 / 1.4),
  fit,
  unfold: () => showOnly(() => true),
  reset: () => showOnly((node) => node.atFirst),
};
for (const [id, action] of Object.entries(actions)) document.getElementById(id).onclick = action;
actions.reset();
