// The pictures of a rendered debate: zooming, close-ups, and regions and facts that light each other.
// `view` keeps the page that is open and each one's zoom, so that drawing it again loses neither.
function showPictures(root, view, onChange) {
  const all = (selector) => [...root.querySelectorAll(selector)];
  const ZOOMS = [1, 2, 4, 8];
  const zoomOf = (frame) => Number(frame.style.getPropertyValue("--zoom") || 1);
  const strip = root.querySelector(".pictures");
  const zooms = (view.zooms ??= {});
  const offsetOf = (picture) => picture.offsetLeft - strip.firstElementChild.offsetLeft;
  const openPage = () => Math.round(strip.scrollLeft / (offsetOf(strip.lastElementChild) || 1) * (strip.children.length - 1));
  const turnTo = (number) => strip.children[number] && strip.scrollTo(offsetOf(strip.children[number]), 0);

  function remember({ target }) {
    if (!target.isConnected || !target.clientWidth) return;
    if (target === strip) view.page = openPage();
    else zooms[target.querySelector("img").dataset.number] = [zoomOf(target), middleOf(target)];
    root.querySelector(".page-number")?.replaceChildren(openPage() + 1);
    onChange();
  }

  // `across` and `down` are the fractions of the picture at which its frame is then centred.
  function zoom(frame, times, [across, down]) {
    frame.style.setProperty("--zoom", times);
    frame.classList.toggle("zoomed", times > 1);
    const { offsetWidth: width, offsetHeight: height } = frame.firstElementChild;
    frame.scrollTo(across * width - frame.clientWidth / 2, down * height - frame.clientHeight / 2);
    remember({ target: frame });
  }

  function fractionsAt(frame, x, y) {
    const { left, top, width, height } = frame.firstElementChild.getBoundingClientRect();
    return [(x - left) / width, (y - top) / height];
  }

  function middleOf(frame) {
    const { left, top, width, height } = frame.getBoundingClientRect();
    return fractionsAt(frame, left + width / 2, top + height / 2);
  }

  function zoomToRegion(closeUp) {
    const [left, top, right, bottom] = JSON.parse(closeUp.dataset.box);
    const frame = all(".frame")[closeUp.dataset.image];
    const width = frame.firstElementChild.offsetWidth / zoomOf(frame);
    const room = Math.min(frame.clientWidth / ((right - left) * width), 1 / (bottom - top));
    zoom(frame, ZOOMS.findLast((times) => times <= Math.min(room, 4)) ?? 1, [(left + right) / 2, (top + bottom) / 2]);
    frame.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  function activate({ target, clientX, clientY }) {
    const frame = target.closest(".frame") ?? (strip && all(".frame")[openPage()]);
    if (target.matches(".close-up")) zoomToRegion(target);
    else if (target.dataset.turn) turnTo(openPage() + Number(target.dataset.turn));
    else if (target.dataset.zoom) {
      const times = ZOOMS[ZOOMS.indexOf(zoomOf(frame)) + Number(target.dataset.zoom)];
      zoom(frame, times ?? zoomOf(frame), middleOf(frame));
    } else if (target.closest(".frame figure")) {
      zoom(frame, zoomOf(frame) > 1 ? 1 : 2, fractionsAt(frame, clientX, clientY));
    }
  }

  function light({ target, type }) {
    const ground = target.closest("[data-ground]")?.dataset.ground;
    for (const each of all("[data-ground]")) each.classList.toggle("lit", each.dataset.ground === ground);
    // A table may run over pages, so the page follows the cell that is being typed in.
    const place = type === "focusin" && target.closest("td") && root.querySelector("rect.lit");
    if (place) turnTo(place.closest("figure").querySelector("img").dataset.number);
  }

  // Close-ups are cut from the page's own copy of the picture, with some of the surroundings.
  // A label may stand far from its value, so it is cut apart and put in front.
  function measure(image) {
    const { naturalWidth: width, naturalHeight: height } = image;
    const frame = image.closest(".frame");
    frame.style.setProperty("--shape", width / height);
    if (zooms[image.dataset.number]) zoom(frame, ...zooms[image.dataset.number]);
    for (const canvas of all(`.close-up[data-image="${image.dataset.number}"]`)) {
      const cuts = [canvas.dataset.label, canvas.dataset.box].filter(Boolean).map((json) => {
        const box = JSON.parse(json).map((side, index) => side * (index % 2 ? height : width));
        const margin = Math.max(6, 0.3 * Math.min(box[2] - box[0], box[3] - box[1]));
        const [left, top] = [Math.max(0, box[0] - margin), Math.max(0, box[1] - margin)];
        return { left, top, across: Math.min(width, box[2] + margin) - left, down: Math.min(height, box[3] + margin) - top };
      });
      const tall = Math.max(52, cuts.at(-1).down);
      const widths = cuts.map(({ across, down }) => (across * tall) / down);
      const starts = [0, widths[0] + 8];
      Object.assign(canvas, { width: starts[cuts.length - 1] + widths.at(-1), height: tall, hidden: false, tabIndex: 0 });
      cuts.forEach(({ left, top, across, down }, n) => canvas.getContext("2d").drawImage(image, left, top, across, down, starts[n], 0, widths[n], tall));
    }
  }

  // The first close-up is that of the answer most in need of a look.
  if (strip) turnTo(view.page ?? root.querySelector(".close-up")?.dataset.image ?? 0);
  strip?.addEventListener("scroll", remember, true);
  root.addEventListener("click", activate);
  // A reviewer who looks closer in the middle of a word goes on typing it.
  root.addEventListener("mousedown", (event) => {
    const isTyping = document.activeElement.matches("input, select");
    if (isTyping && event.target.closest(".zoom, .frame figure, .close-up")) event.preventDefault();
  });
  for (const name of ["mouseover", "focusin"]) root.addEventListener(name, light);
  root.addEventListener("keydown", (event) => {
    if (!(event.target.matches(".close-up") && event.key === "Enter")) return;
    event.preventDefault();
    zoomToRegion(event.target);
  });
  for (const image of all(".pictures img")) {
    if (image.naturalWidth) measure(image);
    image.addEventListener("load", () => measure(image));
  }
}
