// The theme switch and the keys. Everything else works without script.
const root = document.documentElement;
if (localStorage.theme) root.dataset.theme = localStorage.theme;

addEventListener("click", (event) => {
  if (event.target.id !== "theme") return;
  const dark = root.dataset.theme ? root.dataset.theme === "dark" : matchMedia("(prefers-color-scheme: dark)").matches;
  localStorage.theme = root.dataset.theme = dark ? "light" : "dark";
});

addEventListener("keydown", (event) => {
  if (event.target.matches("input")) {
    if (event.key === "Escape") event.target.blur();
    return;
  }
  if (event.ctrlKey || event.metaKey || event.altKey) return;
  if (event.key === "/") {
    event.preventDefault();
    document.querySelector("input[name=q]").select();
  } else if (event.key === "j" || event.key === "k") {
    const stops = [...document.querySelectorAll(".stop")];
    const here = stops.indexOf(document.activeElement);
    const inView = stops.find((stop) => stop.getBoundingClientRect().top > 56);
    (here < 0 ? inView : stops[here + (event.key === "j" ? 1 : -1)])?.focus();
  }
});
