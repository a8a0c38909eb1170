// Sorting, searching, links and copying. The page reads without them, so their controls are added here.

const collator = new Intl.Collator(undefined, { numeric: true });

function addSorting(table, entries) {
  const headers = [...table.tHead.rows[0].cells];
  headers.forEach((header, column) => {
    const numeric = header.classList.contains("pf-number");
    const key = ({ row }) => {
      const cell = row.cells[column];
      return numeric ? parseFloat(cell.dataset.value) || 0 : cell.firstChild?.textContent ?? "";
    };
    const compare = numeric ? (a, b) => a - b : collator.compare;
    header.replaceChildren(element("button", header.textContent));
    header.addEventListener("click", () => {
      const descending = header.getAttribute("aria-sort") === "ascending";
      headers.forEach((other) => other.removeAttribute("aria-sort"));
      header.setAttribute("aria-sort", descending ? "descending" : "ascending");
      const sorted = [...entries].sort((a, b) => (descending ? -1 : 1) * compare(key(a), key(b)));
      table.tBodies[0].append(...sorted.map(({ row }) => row));
      entries[0].card.parentNode.append(...sorted.map(({ card }) => card));
    });
  });
}

// Marks what was found in a card's line of the table, and in its lists, whose lines follow a heading.
function markHits({ row, card, holds }, labels, finds) {
  row.querySelector(".pf-found")?.remove();
  if (labels.length) {
    const note = element("span", labels.length > 3 ? ` +${labels.length - 3}` : "", "pf-found");
    note.prepend(element("mark", labels.slice(0, 3).join(", ")));
    row.cells[0].append(note);
  }
  for (const list of card.querySelectorAll("pre")) {
    const axis = list.dataset.axis;
    if (!finds[axis].size && !list.querySelector("mark")) continue;
    const parts = [list.firstElementChild, ""];
    list.textContent.split("\n").slice(1).forEach((line, index) => {
      parts[parts.length - 1] += "\n";
      if (finds[axis].has(holds[axis][index])) parts.push(element("mark", line), "");
      else parts[parts.length - 1] += line;
    });
    list.replaceChildren(...parts);
    list.scrollTop = (list.querySelector("mark")?.offsetTop ?? 0) - 40;
  }
}

// The rows and columns of some hits: those that a card holds, if one is given.
function findsOf(hits, card) {
  const on = (axis) => {
    const positions = hits.filter((hit) => hit.axis === axis).flatMap((hit) => hit.positions);
    return new Set(card ? positions.filter((position) => card.sets[axis].has(position)) : positions);
  };
  return { row: on("row"), column: on("column"), inverted: card?.inverted };
}

function addSearch(section, data, entries) {
  const [input, output] = section.querySelector(".pf-search").children;
  const draw = (figures, finds) => figures.forEach((shown) => drawFinds(shown, data, data.figures[shown.dataset.figure], finds));
  data.cards.forEach((card, place) => {
    card.sets = { row: new Set(card.holds.row), column: new Set(card.holds.column) };
    card.inverted = new Set(card.inverted);
    // "Cluster 3" is a name. A film's title or a neighbour's id is a row's or a column's already.
    card.title = entries[place].link.textContent.match(new RegExp(`^${output.dataset.noun} [^:]+`, "i"))?.[0];
  });
  input.parentNode.hidden = false;
  input.addEventListener("input", () => {
    const answers = input.value.trim() ? search(data, input.value) : [];
    const hits = answers.flatMap((answer) => [...answer.hits, ...answer.alike]);
    showAnswers(output, data, entries, answers);
    entries.forEach((entry, place) => {
      const own = hits.filter((hit) => hit.holders.has(place));
      for (const part of [entry.row, entry.card]) part.classList.toggle("pf-left-out", answers.length > 0 && !own.length);
      const finds = findsOf(own, data.cards[place]);
      markHits(entry, [...new Set(own.filter((hit) => !hit.isCard).map((hit) => labelOf(data, hit)))], finds);
      draw(entry.card.querySelectorAll("figure"), finds);
    });
    draw(section.querySelectorAll("figure:not(.pf-card *)"), findsOf(hits));
  });
}

function addCopying(list, names, positions) {
  const button = list.parentNode.querySelector("h4").appendChild(element("button", "Copy ids"));
  button.addEventListener("click", async () => {
    const text = Array.from(positions, (position) => escapeCell(idOf(names, position))).join("\n");
    try {
      await navigator.clipboard.writeText(text);
      button.textContent = `Copied ${counted(positions.length, "id")}`;
    } catch {
      // A browser keeps the clipboard from a page that is served over plain HTTP.
      const box = list.parentNode.querySelector("textarea") ?? list.parentNode.appendChild(element("textarea", text));
      box.focus();
      box.select();
      button.textContent = `Selected ${counted(positions.length, "id")}: now copy`;
    }
    setTimeout(() => (button.textContent = "Copy ids"), 3000);
  });
}

// A link shows its card, even if that takes ending the search that left it out.
function openLinkedCard() {
  const card = document.getElementById(location.hash.slice(1));
  if (!card?.matches(".pf-card")) return;
  if (card.matches(".pf-left-out")) {
    const input = card.closest("section").querySelector(".pf-search textarea");
    input.value = "";
    input.dispatchEvent(new Event("input"));
  }
  card.open = true;
  card.scrollIntoView();
}

// The address names the card that was last opened, so that it can be sent on.
function addLinks({ row, card, link }) {
  row.addEventListener("click", () => {
    location.hash = link.hash;
    openLinkedCard();
  });
  card.querySelector("summary").addEventListener("click", () => {
    if (!card.open) history.replaceState(null, "", link.hash);
    else if (location.hash === link.hash) history.replaceState(null, "", location.href.split("#")[0]);
  });
}

async function setUp(section, tip) {
  const data = await unpack(section.querySelector("template").content.textContent);
  const table = section.querySelector(".pf-index table");
  const entries = [...table.tBodies[0].rows].map((row, place) => {
    const link = row.querySelector("a");
    return { row, link, card: document.getElementById(link.hash.slice(1)), holds: data.cards[place].holds };
  });
  addSorting(table, entries);
  addSearch(section, data, entries);
  for (const entry of entries) {
    addLinks(entry);
    for (const list of entry.card.querySelectorAll("pre")) {
      addCopying(list, data.names[list.dataset.axis], entry.holds[list.dataset.axis]);
    }
  }
  for (const shown of section.querySelectorAll("figure")) {
    addPointing(shown.querySelector(".pf-area"), data, data.figures[shown.dataset.figure], tip);
    addDownloads(shown, data, data.figures[shown.dataset.figure]);
  }
}

function openAllForPrint() {
  const closed = [...document.querySelectorAll("details:not([open])")];
  closed.forEach((card) => (card.open = true));
  addEventListener("afterprint", () => closed.forEach((card) => (card.open = false)), { once: true });
}

const tip = document.body.appendChild(Object.assign(element("div", "", "pf-tip"), { hidden: true }));
addEventListener("scroll", () => (tip.hidden = true));
addEventListener("beforeprint", openAllForPrint);
addEventListener("hashchange", openLinkedCard);
// A link to where the address already points changes no hash.
addEventListener("click", ({ target }) => target.closest("a")?.hash === location.hash && openLinkedCard());
await Promise.all([...document.querySelectorAll("section:has(template)")].map((section) => setUp(section, tip)));
openLinkedCard();
document.body.classList.add("pf-ready");
