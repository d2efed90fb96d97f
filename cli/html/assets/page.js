// What every page has: the choice of light or dark, and the reader's place in the contents.

function addThemeButton() {
  const root = document.documentElement;
  const button = document.createElement("button");
  const prefersDark = matchMedia("(prefers-color-scheme: dark)");
  const isDark = () => (root.dataset.theme ? root.dataset.theme === "dark" : prefersDark.matches);
  const update = () => {
    button.textContent = isDark() ? "Light" : "Dark";
    dispatchEvent(new Event("themechange"));
  };
  button.className = "theme";
  button.addEventListener("click", () => {
    root.dataset.theme = isDark() ? "light" : "dark";
    update();
  });
  prefersDark.addEventListener("change", update);
  document.querySelector("header")?.append(button);
  update();
}

function followSections() {
  const links = [...document.querySelectorAll("nav a")];
  const update = () => {
    const passed = links.filter((link) => {
      const section = document.getElementById(link.getAttribute("href")?.slice(1) ?? "");
      return section && section.getBoundingClientRect().top < innerHeight / 3;
    });
    for (const link of links) link.setAttribute("aria-current", String(link === passed.at(-1)));
  };
  addEventListener("scroll", update, { passive: true });
}

// Paper is light and has its own width, so what scripts draw is drawn anew for it.
function prepareForPrinting() {
  const { dataset } = document.documentElement;
  addEventListener("beforeprint", () => {
    dataset.printing = "";
    dispatchEvent(new Event("themechange"));
  });
  addEventListener("afterprint", () => {
    delete dataset.printing;
    dispatchEvent(new Event("themechange"));
  });
}

addThemeButton();
prepareForPrinting();
followSections();
