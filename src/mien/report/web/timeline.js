// A block of lanes for each person. Only the blocks on the screen are drawn.

// Among more people, only those with a face start unfolded, and among more faces nobody does.
const MOST_UNFOLDED_PERSONS = 4;

class Block {
  constructor(person, isFolded) {
    Object.assign(this, { person, isFolded });
    const name = words.person(person);
    this.fold = el(
      "button",
      { className: "fold" },
      dot(store.persons.get(person) ?? theme.quiet),
      name,
    );
    this.fold.onclick = () => {
      this.isFolded = !this.isFolded;
      this.update();
      emit("layout");
    };
    const edit = el(
      "button",
      { className: "edit small", ariaLabel: `Edit the track of ${name}` },
      "Edit track",
    );
    edit.onclick = () => tracks.open(person);
    this.facts = el("span", { className: "quiet" });
    this.labels = el("div", { className: "labels" });
    this.canvas = el("canvas", {
      width: 0,
      height: 0,
      role: "img",
      ariaLabel: `Timeline of ${name}`,
    });
    this.element = el(
      "section",
      { className: "block" },
      el("header", {}, el("h3", {}, this.fold), this.facts, person !== null && edit),
      el("div", { className: "lanes" }, this.labels, this.canvas),
    );
    pointer.watch(this);
  }

  update() {
    this.lanes = lanesOf(this.person, this.isFolded);
    this.fold.ariaExpanded = !this.isFolded;
    this.facts.textContent = this.describe();
    this.readouts = [];
    this.labels.replaceChildren(...this.lanes.map((lane) => this.label(lane)));
    this.canvas.style.height = `${this.lanes.reduce((sum, lane) => sum + lane.height, 0)}px`;
  }

  describe() {
    const seen = [series.body(this.person), series.face(this.person)].filter(Boolean);
    if (!seen.length) return "";
    const start = frames.times[Math.min(...seen.map((track) => track.first))];
    const end = frames.ends[Math.max(...seen.map((track) => track.stop)) - 1];
    return `${words.clock(start, 0)} to ${words.clock(end, 0)}`;
  }

  /** The lane's name, and its values at the playhead. Each of the head's angles has a line. */
  label({ label, traces, height }) {
    const lines = traces.map((trace) => {
      const value = el("span", { className: "value" });
      this.readouts.push([value, trace]);
      const name = label ?? trace.name.replace("_deg", "");
      return el("div", {}, !label && dot(trace.colour), el("span", { title: name }, name), value);
    });
    if (!lines.length) lines.push(el("div", {}, el("span", { title: label }, label)));
    return el("div", { className: "label", style: `height:${height}px` }, ...lines);
  }

  showValues() {
    for (const [element, { track, name, digits, unit = "" }] of this.readouts) {
      const value = Number(track.at(name, player.row).toFixed(digits));
      element.textContent = words.number(value, digits) + (Number.isNaN(value) ? "" : unit);
    }
  }

  laneAt(y) {
    return this.lanes.find((lane) => (y -= lane.height) < 0) ?? this.lanes.at(-1);
  }
}

const timeline = {
  blocks: new Map(),
  visible: new Set(),

  watcher: new IntersectionObserver(
    (entries) => {
      for (const block of timeline.blocks.values()) {
        const entry = entries.findLast(({ target }) => target === block.element);
        if (entry?.isIntersecting) {
          timeline.visible.add(block);
          timeline.draw([block]);
          block.showValues();
        } else if (entry) {
          timeline.visible.delete(block);
          block.canvas.width = 0;
        }
      }
    },
    { rootMargin: "200px" },
  ),

  /** Blocks outlive an edit unless the people change, so that the focus stays where it is. */
  update() {
    const everyone = [...store.persons.keys()];
    if (store.subjects.has(null) || series.tables.zones.size) everyone.push(null);
    if (JSON.stringify(everyone) !== JSON.stringify([...this.blocks.keys()])) {
      const few = [store.persons, series.tables.faces].find(
        ({ size }) => size <= MOST_UNFOLDED_PERSONS,
      );
      const isFolded = (person) =>
        this.blocks.get(person)?.isFolded ?? (person !== null && !few?.has(person));
      this.blocks = new Map(
        everyone.map((person) => [person, new Block(person, isFolded(person))]),
      );
      this.watcher.disconnect();
      this.visible.clear();
      $("blocks").replaceChildren(...[...this.blocks.values()].map((block) => block.element));
      for (const block of this.blocks.values()) this.watcher.observe(block.element);
    }
    for (const block of this.blocks.values()) block.update();
  },

  draw(blocks = this.visible) {
    const painter = new LanePainter();
    for (const block of blocks) painter.paint(block.canvas, block.person, block.lanes);
  },

  /** Only where the video stays beside the timeline: elsewhere this would scroll it away. */
  scrollTo(person) {
    if (getComputedStyle($("review").parentElement).position !== "sticky") return;
    this.blocks.get(person)?.element.scrollIntoView({ block: "nearest" });
  },
};

on("state", () => timeline.update());
redrawOn("state view selection layout", () => timeline.draw());

redrawOn("state selection", () => {
  for (const { element, person } of timeline.blocks.values()) {
    element.classList.toggle("current", person === selection.person);
  }
});

redrawOn("time view layout", () => {
  const x = Math.floor(view.x((player.time + frames.ends[player.row]) / 2));
  $("playhead").style.transform = `translateX(${clamp(x, -9, view.width + 9)}px)`;
});

redrawOn("time state layout", () => {
  for (const block of timeline.visible) block.showValues();
});
