const PAGE = 200;
const [search, count, more] = ["search", "count", "more"].map((id) => document.getElementById(id));
const body = document.querySelector("#guesses tbody");
const texts = guesses.map((row) => row.join(" ").toLowerCase());
let matches = [];

function showMore() {
  for (const row of matches.slice(body.rows.length, body.rows.length + PAGE)) {
    const line = body.insertRow();
    for (const cell of row) {
      line.insertCell().textContent = typeof cell === "number" ? cell.toFixed(2) : cell;
    }
  }
  more.hidden = body.rows.length === matches.length;
}

function filter() {
  const words = search.value.toLowerCase().split(/\s+/);
  matches = guesses.filter((_, i) => words.every((word) => texts[i].includes(word)));
  count.textContent = `${matches.length} of ${guesses.length}`;
  body.replaceChildren();
  showMore();
}

search.oninput = filter;
more.onclick = showMore;
filter();
