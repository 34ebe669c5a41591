const plain = (text) => text.normalize("NFKD").replace(/\p{M}/gu, "").toLowerCase();
const search = document.getElementById("search");
const hideFlagged = document.getElementById("hide-flagged");
const papers = [...document.querySelectorAll("#papers > li")].map((item) => ({
  item,
  text: plain(item.querySelector(".paper").textContent),
  flagged: item.querySelector(".flag") !== null,
}));

function filter() {
  const words = plain(search.value).split(/\s+/);
  let shown = 0;
  for (const { item, text, flagged } of papers) {
    item.hidden = (flagged && hideFlagged.checked) || !words.every((word) => text.includes(word));
    shown += !item.hidden;
  }
  document.getElementById("count").textContent = `${shown} of ${papers.length} shown`;
}

search.addEventListener("input", filter);
hideFlagged.addEventListener("change", filter);
filter();
