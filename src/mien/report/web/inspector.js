// Beside the video: the selected event or span, a close-up of its person, and the list of events.

const EVENTS_IN_LIST = 5;

const inspector = {
  facts(event) {
    const facts = [words.duration(event.end - event.onset)];
    if (event.confidence !== null)
      facts.push(`confidence\u00a0${words.number(event.confidence, 2)}`);
    if (event.intensity !== null) facts.push(`intensity\u00a0${words.number(event.intensity, 1)}`);
    return facts;
  },

  status: ({ status }) =>
    status !== "machine" && el("span", { className: `status ${status}` }, status),

  describe() {
    const { event, span, person } = selection;
    const line = (text) => el("p", { className: "quiet" }, text);
    const between = (start, end) =>
      `${words.person(person)} · ${words.clock(start)} to ${words.clock(end)}`;
    if (span) {
      const [first, last] = selection.rows;
      const length = words.duration(frames.ends[last] - frames.times[first]);
      const hint = span.follows ? "Its end follows the playhead. " : "";
      return [
        el("h2", {}, `Span of ${length}`),
        line(between(frames.times[first], frames.times[last])),
        store.editable && line(`${hint}Add an event over it, or mark it as reviewed.`),
      ];
    }
    if (event) {
      return [
        el(
          "h2",
          {},
          dot(store.actions.get(event.action)),
          words.action(event.action),
          this.status(event),
        ),
        line(between(event.onset, event.offset)),
        line(this.facts(event).join(" · ")),
      ];
    }
    const hint = "Click one on the timeline, or press N to step through them.";
    return [
      el("h2", {}, words.count(standingEvents(), "event")),
      store.events.length > 0 && line(hint),
    ];
  },

  update() {
    const parts = this.describe().filter(Boolean);
    // A screen reader reads out each change.
    if (parts.map((part) => part.textContent).join("") !== $("chosen").textContent) {
      $("chosen").replaceChildren(...parts);
    }
    $("event-buttons").hidden = !store.editable || Boolean(selection.span);
    $("span-buttons").hidden = !store.editable || !selection.span;
  },

  listEvents() {
    const { events } = queue;
    const at = events.indexOf(selection.event ?? queue.openAfter());
    const first = Math.max(Math.min(at - 1, events.length - EVENTS_IN_LIST), 0);
    const hadFocus = $("events").contains(document.activeElement);
    const rows = events.slice(first, first + EVENTS_IN_LIST).map((event) => this.row(event));
    $("events").replaceChildren(...rows);
    if (hadFocus) $("events").querySelector("[aria-current=true]")?.focus({ preventScroll: true });
    const judged = events.filter((event) => event.status !== "machine").length;
    $("progress").textContent = `${judged} of ${events.length.toLocaleString("en")} reviewed`;
  },

  row(event) {
    const button = el(
      "button",
      { ariaCurrent: event === selection.event, onclick: () => selection.show(event) },
      el("span", {}, dot(store.actions.get(event.action)), words.action(event.action)),
      el("span", { className: "quiet" }, words.person(event.person)),
      el("span", { className: "quiet" }, words.clock(event.onset)),
      this.status(event) || el("span", { title: "Confidence" }, words.number(event.confidence, 2)),
    );
    return el("li", {}, button);
  },

  /** With no overlay on it. Pictures come from the video as it plays, and are never stored. */
  drawCloseUp() {
    const [video, { context, width }] = [$("video"), blank($("close-up"))];
    const [face, body] = [series.face, series.body].map((of) =>
      of(selection.person)?.box(player.row),
    );
    if (player.offset === null || !(face ?? body)) return;
    const scale = video.videoWidth / store.run.width;
    const [left, top, across, down] = (face ?? body).map((value) => value * scale);
    const side = 1.1 * Math.max(across, down);
    const corner = [left + (across - side) / 2, top + (down - side) / 2];
    context.drawImage(video, ...corner, side, side, 0, 0, width, width);
  },
};

const standingEvents = () => store.events.filter((event) => event.status !== "rejected").length;

redrawOn("selection queue", () => {
  inspector.update();
  inspector.listEvents();
});
on("picture", () => ($("close-up").hidden = player.offset === null));
redrawOn("time picture selection layout", () => inspector.drawCloseUp());
