// What is selected, and the order in which events come up for review.

const selection = {
  /** Whom new events and track edits are about; null is the scene. */
  person: undefined,
  event: undefined,
  /** Rows `from` and `to`, in either order. `to` may follow the playhead. */
  span: undefined,

  /** Select an event and show it. */
  show(event) {
    this.set({ event, person: event.person });
    player.pause();
    view.reveal(event);
    player.seek(event.apex);
    timeline.scrollTo(event.person);
    if ($("autoplay").checked) player.replay(event);
  },

  set({ person = this.person, event, span }) {
    Object.assign(this, { person, event, span });
    emit("selection");
  },

  /** The span's first and last rows. */
  get rows() {
    return [this.span.from, this.span.to].sort((a, b) => a - b);
  },

  nextPerson() {
    const everyone = [...store.subjects.keys()];
    const person = everyone[(everyone.indexOf(this.person) + 1) % everyone.length];
    this.set({ person, span: this.span });
    timeline.scrollTo(person);
  },
};

/** Events keep their place once they are reviewed, so stepping back finds them again. */
const queue = {
  events: [],

  get action() {
    return $("only-action").value;
  },

  sort() {
    const person = $("only-person").value;
    const rank = $("order").value === "time" ? () => 0 : (event) => event.confidence ?? 2;
    this.events = store.events
      .filter((event) => !person || event.person === person)
      .filter((event) => !this.action || event.action === this.action)
      .sort((a, b) => rank(a) - rank(b) || a.onset - b.onset);
    emit("queue");
  },

  /** The first event after `event` that nobody has judged, going round the end. */
  openAfter(event) {
    const next = this.events.indexOf(event) + 1;
    const rest = [...this.events.slice(next), ...this.events.slice(0, next)];
    return rest.find((other) => other !== event && other.status === "machine");
  },

  step(count) {
    const at = this.events.indexOf(selection.event);
    const event = at < 0 ? (this.openAfter() ?? this.events[0]) : this.events[at + count];
    if (event) selection.show(event);
    else
      say(
        this.events.length ? `That was the ${count > 0 ? "last" : "first"} event.` : "No events.",
      );
  },
};

/** Give a menu new `[value, text]` options, and keep its choice if that is still among them. */
function fillMenu(menu, options) {
  const chosen = menu.value;
  menu.replaceChildren(...options.map(([value, text]) => new Option(text, value)));
  if (options.some(([value]) => value === chosen)) menu.value = chosen;
}

/** The same event in the present state, where its ends or status may have changed. */
function findAgain(event) {
  const same = store
    .subject(event.person, event.action)
    ?.events.find((other) => other.onset === event.onset && other.offset === event.offset);
  return same ?? store.eventAt(event.person, event.action, event.apex);
}

on("state", () => {
  const options = (names, word) => [...names.keys()].map((name) => [name, word(name)]);
  fillMenu($("only-person"), [["", "Everyone"], ...options(store.persons, words.person)]);
  fillMenu($("only-action"), [["", "All actions"], ...options(store.actions, words.action)]);
  const { person, event, span } = selection;
  const usual = [...series.tables.faces.keys(), ...store.subjects.keys(), null][0];
  selection.set({
    person: store.subjects.has(person) ? person : usual,
    event: event && findAgain(event),
    span,
  });
  queue.sort();
});

on("time", () => {
  if (!selection.span?.follows) return;
  selection.span.to = player.row;
  emit("selection");
});

for (const id of ["order", "only-person", "only-action"]) $(id).onchange = () => queue.sort();
