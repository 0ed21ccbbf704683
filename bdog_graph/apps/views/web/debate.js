// Makes a rendered debate interactive. `view` says which step and item to open; with no step, the
// last is shown. `onChange` hears of every choice that the reader makes.
function showDebate(root, view = {}, onChange = () => {}) {
  const all = (selector) => [...root.querySelectorAll(selector)];
  const tabs = all("[role=tab]");
  const steps = all("[role=tabpanel]");
  const spelled = (json) => JSON.parse(json).join("\n").toLowerCase();
  const play = root.querySelector(".play");
  const SECONDS_A_STEP = 2.5;
  let shown, playing;

  function showStep(number) {
    const before = steps[shown]?.querySelector(".canvas");
    const scrolled = before && [before.scrollLeft, before.scrollTop];
    shown = number;
    tabs.forEach((tab, index) => {
      tab.setAttribute("aria-selected", index === number);
      tab.tabIndex = index === number ? 0 : -1;
      steps[index].hidden = index !== number;
    });
    const canvas = steps[number].querySelector(".canvas");
    canvas?.scrollTo(...(scrolled ?? [(canvas.scrollWidth - canvas.clientWidth) / 2, 0]));
    const change = canvas?.querySelector(".sign")?.getBoundingClientRect();
    const frame = canvas?.getBoundingClientRect();
    if (change && (change.left < frame.left || change.right > frame.right || change.top < frame.top || change.bottom > frame.bottom)) {
      canvas.scrollBy(change.left - frame.left - frame.width / 3, change.top - frame.top - frame.height / 2);
    }
    const strip = tabs[number].parentElement;
    strip.scrollLeft = tabs[number].offsetLeft - (strip.clientWidth - tabs[number].offsetWidth) / 2;
  }

  function showItem(parts) {
    const panels = all("[data-details]");
    const open = panels.find((panel) => parts && panel.dataset.parts && spelled(panel.dataset.parts) === spelled(parts)) ?? panels[0];
    for (const panel of panels) panel.hidden = panel !== open;
    for (const shape of all("[data-item]")) {
      shape.classList.toggle("selected", shape.dataset.item === open.dataset.details);
    }
    root.querySelector(".stage")?.classList.toggle("chosen", Boolean(open?.dataset.parts));
    locate(open);
  }

  // The picture is out of sight from the graph, so an entity's place is lit on a small copy of it.
  function locate(panel) {
    const canvas = root.querySelector(".locator");
    const image = all(".pictures img")[panel?.dataset.image];
    if (canvas) canvas.hidden = !image?.naturalWidth;
    if (!image?.naturalWidth) return;
    const [width, height] = [600, (600 * image.naturalHeight) / image.naturalWidth];
    const [left, top, right, bottom] = JSON.parse(panel.dataset.box).map((side, index) => side * (index % 2 ? height : width));
    const pen = Object.assign(canvas, { width, height }).getContext("2d");
    pen.drawImage(image, 0, 0, width, height);
    Object.assign(pen, { fillStyle: "#0007", strokeStyle: "#ffd400", lineWidth: 5 });
    const outside = new Path2D();
    outside.rect(0, 0, width, height);
    outside.rect(left, top, right - left, bottom - top);
    pen.fill(outside, "evenodd");
    pen.strokeRect(left, top, right - left, bottom - top);
  }

  function setPlaying(isPlaying) {
    clearInterval(playing);
    play?.setAttribute("aria-pressed", isPlaying);
    play?.replaceChildren(isPlaying ? "Pause" : "Play");
    if (!isPlaying) return;
    if (shown === tabs.length - 1) choose({ step: 0 });
    playing = setInterval(() => {
      if (root.isConnected) choose({ step: shown + 1 });
      if (!root.isConnected || shown === tabs.length - 1) setPlaying(false);
    }, 1000 * SECONDS_A_STEP);
  }

  function choose(change) {
    Object.assign(view, change);
    if ("step" in change) showStep(view.step);
    else showItem(view.item);
    if (view.step === tabs.length - 1) view.step = undefined; // so that a live debate is followed
    onChange(view);
  }

  function activate(target) {
    const shape = target.closest("[data-item]");
    const step = target.closest("[role=tab], [data-step]");
    if (shape || step) setPlaying(false);
    if (target === play) setPlaying(play.ariaPressed !== "true");
    else if (shape) {
      const panel = root.querySelector(`[data-details="${shape.dataset.item}"]`);
      choose({ item: panel.hidden ? panel.dataset.parts : undefined });
      panel.scrollIntoView({ block: "nearest" });
    } else if (step) choose({ step: Number(step.dataset.step ?? tabs.indexOf(step)) });
    else if (target.matches(".enlarge")) {
      view.isEnlarged = root.classList.toggle("enlarged");
      for (const each of all(".enlarge")) each.setAttribute("aria-pressed", root.matches(".enlarged"));
      showStep(shown);
    }
  }

  root.addEventListener("click", (event) => activate(event.target));
  for (const name of ["mouseover", "focusin"]) {
    root.addEventListener(name, ({ target }) => {
      const id = target.closest("[data-item]")?.dataset.item;
      if (id) locate(root.querySelector(`[data-details="${id}"]`));
      else if (target.closest(".stage")) locate(root.querySelector("[data-details]:not([hidden])"));
    });
  }
  // A live debate is drawn again at each step. What the reader has opened stays open.
  for (const part of all("details")) {
    const name = part.dataset.name;
    part.open = view.opened?.[name] ?? part.open;
    part.ontoggle = () => onChange(Object.assign(view, { opened: { ...view.opened, [name]: part.open } }));
  }
  root.classList.toggle("enlarged", Boolean(view.isEnlarged));
  for (const each of all(".enlarge")) each.setAttribute("aria-pressed", Boolean(view.isEnlarged));
  root.addEventListener("keydown", (event) => {
    const moves = { ArrowLeft: shown - 1, ArrowRight: shown + 1, Home: 0, End: tabs.length - 1 };
    if (event.key === "Escape") choose({ item: undefined });
    else if (event.target.matches("[role=tab]") && tabs[moves[event.key]]) {
      setPlaying(false);
      choose({ step: moves[event.key] });
      tabs[shown].focus();
    } else if (event.target.matches("[data-item]") && ["Enter", " "].includes(event.key)) {
      activate(event.target);
    } else return;
    event.preventDefault();
  });

  // A graph is shown whole, however small that makes it. Enlarged, it is readable and scrolls.
  for (const svg of all(".canvas svg")) svg.style.setProperty("--width", `${svg.viewBox.baseVal.width}px`);
  showPictures(root, view, () => onChange(view));
  if (tabs.length) showStep(tabs[view.step] ? view.step : tabs.length - 1);
  showItem(view.item);
}
