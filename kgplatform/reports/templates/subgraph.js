const [svg, search, chosen, details] = ["drawing", "search", "chosen", "details"].map((id) =>
  document.getElementById(id),
);

function add(parent, tag, attributes = {}, text = "") {
  const element = document.createElementNS(parent.namespaceURI, tag);
  element.textContent = text;
  return parent.appendChild(set(element, attributes));
}

function set(element, attributes) {
  for (const name in attributes) element.setAttribute(name, attributes[name]);
  return element;
}

const parallel = new Map();
for (const edge of edges) {
  const ends = [edge.head, edge.tail].sort().join();
  parallel.set(ends, (parallel.get(ends) ?? -1) + 1);
  edge.lane = parallel.get(ends);
  edge.element = add(svg, "g", { class: `edge ${edge.status}` });
  edge.path = add(edge.element, "path");
  edge.text = add(edge.element, "text", {}, edge.label);
}
svg.classList.toggle("sparse", edges.length <= 40);

for (const node of nodes) {
  node.x = (svg.clientWidth * (1 + 0.85 * node.at[0])) / 2;
  node.y = (svg.clientHeight * (1 + 0.88 * node.at[1])) / 2;
  node.element = add(svg, "g", { class: node.seed ? "node seed" : "node" });
  add(node.element, "circle", { r: 7 }).node = node;
  add(node.element, "text", { y: -11 }, node.name.length > 30 ? `${node.name.slice(0, 29)}…` : node.name);
}

function draw() {
  for (const { element, x, y } of nodes) set(element, { transform: `translate(${x} ${y})` });
  for (const { head, tail, lane, path, text } of edges) {
    const [a, b] = [nodes[head], nodes[tail]];
    const [x, y] = [(a.x + b.x) / 2, (a.y + b.y) / 2];
    if (a === b) {
      const size = 40 + 16 * lane;
      set(path, { d: `M${x} ${y}c${-size} ${size} ${size} ${size} 0 0` });
      set(text, { x, y: y + 0.75 * size + 10 });
      continue;
    }
    // Edges between the same two entities bow out to alternate sides.
    const side = (lane % 2 ? 1 : -1) * (head < tail ? 1 : -1);
    const bow = (side * 28 * Math.ceil(lane / 2)) / (Math.hypot(b.x - a.x, b.y - a.y) || 1);
    const [dx, dy] = [(a.y - b.y) * bow, (b.x - a.x) * bow];
    set(path, { d: `M${a.x} ${a.y}Q${x + dx} ${y + dy} ${b.x} ${b.y}` });
    set(text, { x: x + dx / 2, y: y + dy / 2 });
  }
}

function focus(isNear, nearEdges, active) {
  svg.classList.toggle("focused", active);
  for (const node of nodes) node.element.classList.toggle("near", active && isNear(node));
  for (const edge of edges) edge.element.classList.toggle("near", nearEdges.has(edge));
}

function choose(node) {
  const own = edges.filter((edge) => nodes[edge.head] === node || nodes[edge.tail] === node);
  const near = new Set([node, ...own.flatMap((edge) => [nodes[edge.head], nodes[edge.tail]])]);
  focus((other) => near.has(other), new Set(own), Boolean(node));
  chosen.textContent = !node ? "" : node.name === node.id ? node.id : `${node.name} (${node.id})`;
  details.replaceChildren();
  for (const { head, tail, label, status, reason } of own) {
    const item = add(details, "li", { class: status }, `${nodes[head].name} → ${label} → ${nodes[tail].name}`);
    add(item, "div", { class: "faint" }, reason);
  }
}

search.oninput = () => {
  const text = search.value.trim().toLowerCase();
  focus((node) => `${node.name} ${node.id}`.toLowerCase().includes(text), new Set(), Boolean(text));
};

svg.onpointerdown = ({ target: { node }, pointerId }) => {
  let moved = false;
  svg.setPointerCapture(pointerId);
  svg.onpointermove = ({ movementX, movementY }) => {
    moved ||= Boolean(movementX || movementY);
    for (const held of node ? [node] : nodes) [held.x, held.y] = [held.x + movementX, held.y + movementY];
    draw();
  };
  svg.onpointerup = () => {
    svg.onpointermove = null;
    if (!moved) choose(node);
  };
};

svg.onwheel = (event) => {
  event.preventDefault();
  const [scale, x, y] = [Math.exp(-event.deltaY / 500), event.clientX, event.clientY];
  for (const node of nodes) [node.x, node.y] = [x + (node.x - x) * scale, y + (node.y - y) * scale];
  draw();
};

draw();
