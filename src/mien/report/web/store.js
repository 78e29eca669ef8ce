// The result as the server, or the file, gave it. Nothing in the page changes it but a new state.

const SLIVER_S = 1e-6;

const embedded = (kind) =>
  [...document.querySelectorAll(`script[data-kind=${kind}]`)].map((script) => {
    script.remove();
    return JSON.parse(script.textContent);
  });

function unpack(Type, ...texts) {
  const binary = texts.map(atob).join("");
  const bytes = new Uint8Array(binary.length);
  for (let i = 0; i < bytes.length; i++) bytes[i] = binary.charCodeAt(i);
  return new Type(bytes.buffer);
}

/** The decoded frames. A `row` is a position in these arrays. */
const frames = {
  load(pieces) {
    this.numbers = unpack(Int32Array, ...pieces.map((piece) => piece.numbers));
    this.times = unpack(Float64Array, ...pieces.map((piece) => piece.times));
    this.ends = unpack(Float64Array, ...pieces.map((piece) => piece.ends));
    this.count = this.times.length;
  },
  /** The frame that shows at a time. */
  rowAt(time) {
    return Math.max(bisect(this.count, (row) => this.times[row] > time + SLIVER_S) - 1, 0);
  },
};

/** A subject is one person's action or measure, with its events, gaps and reviewed spans. */
const store = {
  load(state) {
    Object.assign(this, state);
    for (const name of ["persons", "actions", "angles", "zones"]) this[name] = new Map(state[name]);
    this.subjects = new Map();
    this.events = [];
    for (const subject of state.subjects) {
      const { person, what: action } = subject;
      subject.events = subject.events.map(
        ([onset, apex, offset, confidence, intensity, status]) => {
          const end = frames.ends[frames.rowAt(offset)];
          const event = { person, action, onset, apex, offset, end, confidence, intensity, status };
          this.events.push(event);
          return event;
        },
      );
      subject.longest = subject.events.reduce((most, e) => Math.max(most, e.end - e.onset), 0);
      if (!this.subjects.has(person)) this.subjects.set(person, new Map());
      this.subjects.get(person).set(action, subject);
    }
    emit("state");
  },

  subject(person, what) {
    return this.subjects.get(person)?.get(what);
  },

  /** The actions that are coded for a person, or for the scene if `person` is null. */
  actionsOf(person) {
    return [...this.actions.keys()].filter((action) => this.subject(person, action));
  },

  eventsBetween({ events, longest }, start, end) {
    const first = bisect(events.length, (i) => events[i].onset >= start - longest);
    const stop = bisect(events.length, (i) => events[i].onset > end);
    return events.slice(first, stop).filter((event) => event.end > start + SLIVER_S);
  },

  /** The event at a time, or the nearest within `slack`. One that stands beats a rejected one. */
  eventAt(person, action, time, slack = 0) {
    const subject = this.subject(person, action);
    const distance = (event) => Math.max(event.onset - time, time - event.end, 0);
    const isRejected = (event) => event.status === "rejected";
    const near = subject ? this.eventsBetween(subject, time - slack, time + slack) : [];
    return near.sort((a, b) => distance(a) - distance(b) || isRejected(a) - isRejected(b))[0];
  },

  /** Those of sorted `[start, end, …]` spans that reach between two times. */
  spansBetween(spans, start, end) {
    const first = bisect(spans.length, (i) => spans[i][1] > start);
    return spans.slice(
      first,
      bisect(spans.length, (i) => spans[i][0] > end),
    );
  },
};
