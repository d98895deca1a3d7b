"use strict";
// Lines with the same data-at are partners; data-note is the number of their paragraph.

function isInView(line) {
  const pane = line.closest(".pane");
  const top = line.offsetTop - pane.scrollTop;
  return top >= 2 * line.offsetHeight && top <= pane.clientHeight - line.offsetHeight;
}

function reveal(line) {
  const pane = line.closest(".pane");
  if (!isInView(line)) pane.scrollTop = line.offsetTop - pane.clientHeight / 3;
}

function link(main) {
  const panes = [...main.querySelectorAll(".pane")];
  const lines = new Map(panes.map(pane => [pane, [...pane.querySelectorAll("[data-at]")]]));
  const notes = main.querySelector(".notes");
  const current = new Map();
  const otherThan = pane => panes.find(other => other !== pane);
  const partnersIn = (pane, at) => lines.get(pane).filter(line => line.dataset.at === at);

  function setCurrent(pane, line) {
    current.get(pane)?.classList.remove("current");
    current.set(pane, line);
    pane.removeAttribute("aria-activedescendant");
    if (!line) return;
    line.classList.add("current");
    line.id ||= `${main.id}-${panes.indexOf(pane)}-${lines.get(pane).indexOf(line)}`;
    pane.setAttribute("aria-activedescendant", line.id);
    reveal(line);
  }

  function clear() {
    for (const lit of main.querySelectorAll(".lit, .near")) {
      lit.classList.remove("lit", "near");
      lit.removeAttribute("aria-selected");
    }
    for (const pane of panes) setCurrent(pane, undefined);
  }

  function select(line, showsNote = true) {
    const pane = line.closest(".pane");
    clear();
    for (const partner of panes.flatMap(each => partnersIn(each, line.dataset.at))) {
      partner.classList.add("lit");
      partner.setAttribute("aria-selected", "true");
    }
    // One generated statement may sum the terms of several, so the rest of the loop is tinted too.
    const note = notes.children[line.dataset.note];
    const near = note.matches(".loop") ? main.querySelectorAll(`[data-note="${line.dataset.note}"]`) : [];
    for (const neighbour of near) neighbour.classList.add("near");
    setCurrent(pane, line);
    const opposite = partnersIn(otherThan(pane), line.dataset.at);
    const reversed = opposite.find(partner => partner.matches(".reverse"));
    setCurrent(otherThan(pane), opposite.find(isInView) ?? reversed ?? opposite[0]);
    note.classList.add("lit");
    if (showsNote) notes.scrollTop = note.offsetTop - 8;
  }

  // Neighbouring lines count as one partner.
  function showNextPartner(pane) {
    const other = otherThan(pane);
    const starts = partnersIn(other, current.get(pane)?.dataset.at)
      .filter(line => line.previousElementSibling.dataset.at !== line.dataset.at);
    const shown = current.get(other);
    if (shown) setCurrent(other, starts.find(line => line.offsetTop > shown.offsetTop) ?? starts[0]);
  }

  for (const pane of panes) {
    const own = lines.get(pane);
    pane.addEventListener("click", event => {
      const line = event.target.closest("[data-at]");
      if (line && line === current.get(pane)) showNextPartner(pane);
      else if (line) select(line);
    });
    pane.addEventListener("keydown", event => {
      const at = own.indexOf(current.get(pane));
      const next = { ArrowDown: at + 1, ArrowUp: at - 1, Home: 0, End: own.length - 1 }[event.key];
      if (event.altKey || event.ctrlKey || event.metaKey) return;
      if (event.key === "Enter") showNextPartner(pane);
      else if (next !== undefined && own.length) select(own[Math.min(Math.max(next, 0), own.length - 1)]);
      else return;
      event.preventDefault();
    });
  }
  notes.addEventListener("click", event => {
    const [line] = partnersIn(panes[0], event.target.dataset.goesTo);
    if (line) select(line, false);
  });
  main.addEventListener("keydown", event => event.key === "Escape" && clear());
  // A replacement begins with all of the original's text.
  return () => panes.forEach(pane => lines.get(pane).length && !current.get(pane) && reveal(lines.get(pane)[0]));
}

const mains = [...document.querySelectorAll("main")];
const openers = mains.map(link);
openers[0]();
document.querySelector("header select")?.addEventListener("change", event => {
  mains.forEach((main, k) => (main.hidden = k !== event.target.selectedIndex));
  openers[event.target.selectedIndex]();
});
