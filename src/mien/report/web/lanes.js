// The lanes of one person's timeline: which there are, and how each is drawn.

const BAR_PX = 9;
const REVIEWED_PX = 3;

/** A lane has a subject `what`, and traces: a `track`'s column `name`, drawn from `low` to `high`. */
function lanesOf(person, isFolded) {
  const [face, body] = [series.face(person), series.body(person)];
  const lanes = store.actionsOf(person).map((action) => {
    const [name, colour] = [`${action}_score`, store.actions.get(action)];
    const isScored = !isFolded && face?.names.includes(name);
    const traces = isScored ? [{ track: face, name, colour, low: 0, high: 1, digits: 2 }] : [];
    const label = words.action(action);
    return { label, what: action, colour, traces, height: isScored ? 34 : 20, hasEvents: true };
  });
  if (isFolded) return lanes.filter(({ what }) => store.subject(person, what).events.length);
  const amount = (label, table, track, name) => {
    const [colour, high] = [store.persons.get(person) ?? "#8493a5", series.ceiling(table, name)];
    const digits = clamp(2 - Math.ceil(Math.log10(high)), 2, 5);
    const traces = [{ track, name, colour, low: 0, high, digits }];
    return { label, what: "movement", traces, height: 26 };
  };
  if (face) {
    const largest = Math.max(
      ...[...store.angles.keys()].map((name) => series.ceiling("faces", name)),
    );
    const high = 15 * Math.ceil(largest / 15);
    const range = { low: -high, high, digits: 0, unit: "°" };
    const traces = [...store.angles].map(([name, colour]) => ({
      track: face,
      name,
      colour,
      ...range,
    }));
    lanes.push({ what: "head_pose", traces, height: 60 });
  }
  if (body) {
    lanes.push(amount("motion", "people", body, "motion_energy"));
    lanes.push(amount("speed", "people", body, "speed"));
  }
  for (const [zone, track] of person === null ? series.tables.zones : []) {
    lanes.push(amount(`${zone} motion`, "zones", track, "motion_energy"));
  }
  return lanes;
}

/** Draws lanes for one view. Each method takes the lane's own top as y = 0. */
class LanePainter {
  constructor() {
    this.ticks = ruler.ticks().map((time) => Math.round(view.x(time)));
    [this.firstRow, this.lastRow] = [frames.rowAt(view.start), frames.rowAt(view.end)];
    this.isDense = this.lastRow - this.firstRow > view.width;
    this.rowsAtPixels = Int32Array.from({ length: view.width + 1 }, (_, x) =>
      frames.rowAt(view.time(x)),
    );
    this.stripes = el("canvas", { width: 6, height: 6 });
    const context = this.stripes.getContext("2d");
    context.fillStyle = theme.hatch;
    for (let i = 0; i < 6; i++) context.fillRect(i, 5 - i, 1.5, 1);
  }

  paint(canvas, person, lanes) {
    const height = lanes.reduce((sum, lane) => sum + lane.height, 0);
    const context = (this.context = blank(canvas, view.width, height).context);
    this.hatch = context.createPattern(this.stripes, "repeat");
    context.save();
    for (const lane of lanes) {
      this.lane(lane, store.subject(person, lane.what));
      context.translate(0, lane.height);
    }
    context.restore();
    if (selection.span && selection.person === person) {
      const [first, last] = selection.rows;
      const [x, width] = this.extent(frames.times[first], frames.ends[last], 2);
      this.fill(theme.accent, 0.16, x, 0, width, height);
      for (const edge of [x, x + width - 1]) this.fill(theme.accent, 1, edge, 0, 1, height);
    }
  }

  lane(lane, subject) {
    const { height } = lane;
    for (const x of this.ticks) this.fill(theme.line, 0.5, x, 0, 1, height);
    this.fill(theme.line, 1, 0, 0, view.width, 1);
    const lost = store.lost.map((span) => [...span, "damaged"]);
    for (const [start, end, reason] of store.spansBetween(
      subject?.gaps ?? lost,
      view.start,
      view.end,
    )) {
      const [x, width] = this.extent(start, end);
      this.fill(reason === "not_in_view" ? theme.wash : this.hatch, 1, x, 1, width, height - 1);
    }
    const bottom = height - (lane.hasEvents ? BAR_PX + REVIEWED_PX + 2 : 1);
    const isAngles = lane.what === "head_pose";
    if (isAngles) this.fill(theme.line, 1, 0, (3 + bottom) / 2, view.width, 1);
    for (const trace of lane.traces) this.trace(trace, 3, bottom);
    if (isAngles) this.note(`±${lane.traces[0].high}°`);
    if (!lane.hasEvents) return;
    for (const [start, end] of store.spansBetween(subject.reviewed, view.start, view.end)) {
      const [x, width] = this.extent(start, end, 1);
      this.fill(theme.good, 1, x, height - REVIEWED_PX, width, REVIEWED_PX);
    }
    for (const event of store.eventsBetween(subject, view.start, view.end)) this.event(event, lane);
  }

  note(text) {
    const { context } = this;
    context.font = `10px ${theme.font}`;
    this.fill(theme.card, 0.85, 2, 2, context.measureText(text).width + 4, 12);
    Object.assign(context, { fillStyle: theme.quiet, globalAlpha: 1 });
    context.fillText(text, 4, 12);
  }

  event(event, { colour, height }) {
    const { onset, end } = event === selection.event ? (pointer.draggedEnds ?? event) : event;
    const [x, width] = this.extent(onset, end, 1);
    const y = height - BAR_PX - REVIEWED_PX - 1;
    if (event.status === "rejected") {
      this.outline(theme.quiet, 1, x + 0.5, y + 0.5, Math.max(width - 1, 1), BAR_PX - 1);
    } else {
      this.fill(colour, 1, x, y, width, BAR_PX);
      if (event.status !== "machine")
        this.fill(theme.good, 1, x, y + BAR_PX + 1, width, REVIEWED_PX);
    }
    if (event === selection.event) {
      this.fill(colour, 0.14, x, 1, width, height - 1);
      this.outline(theme.ink, 1.5, x - 0.75, 1.75, width + 1.5, height - 2.5);
    }
  }

  /** A trace from 0 up is an area, and one about 0 is a line. */
  trace({ track, name, colour, low, high }, top, bottom) {
    const { context } = this;
    const y = (value) => bottom - (clamp(value, low, high) - low) * ((bottom - top) / (high - low));
    context.fillStyle = context.strokeStyle = colour;
    context.globalAlpha = low === 0 ? 0.38 : 0.75;
    if (this.isDense) this.extremes(track, track.column(name), y, low === 0);
    else this.curve(track, name, y, low === 0);
  }

  /** With several frames to a pixel, the least and the greatest of them, so that no peak is lost. */
  extremes({ first, stop }, values, y, isArea) {
    const rows = this.rowsAtPixels;
    // Whole pixels, and one rectangle for a run of equal columns, are several times faster to draw.
    let run = { x: 0, top: NaN, bottom: NaN };
    for (let x = 0; x < rows.length; x++) {
      let least = Infinity;
      let most = -Infinity;
      const last = Math.min(rows[x + 1] ?? -1, stop - 1) - first;
      for (let i = Math.max(rows[x] - first, 0); i <= last; i++) {
        if (values[i] < least) least = values[i];
        if (values[i] > most) most = values[i];
      }
      const isSeen = least <= most && frames.ends[rows[x + 1]] >= view.time(x);
      const top = isSeen ? Math.floor(y(most)) : NaN;
      const bottom = Math.floor(y(isArea ? 0 : least)) + 1;
      if (top === run.top && bottom === run.bottom) continue;
      if (run.top >= 0) this.context.fillRect(run.x, run.top, x - run.x, run.bottom - run.top);
      run = { x, top, bottom };
    }
  }

  /** A point in the middle of each frame, with a break wherever one is missing. */
  curve(track, name, y, isArea) {
    const [line, area] = [new Path2D(), new Path2D()];
    const [first, last] = [Math.max(this.firstRow - 1, 0), this.lastRow + 1];
    const isJoined = (row) =>
      row > first &&
      row <= last &&
      frames.times[row] < frames.ends[row - 1] + 2 * SLIVER_S &&
      Number.isFinite(track.at(name, row - 1) + track.at(name, row));
    for (let row = first; row <= last; row++) {
      const level = y(track.at(name, row));
      if (Number.isNaN(level)) continue;
      const [start, end] = [view.x(frames.times[row]), view.x(frames.ends[row])];
      if (!isJoined(row)) {
        line.moveTo(start, level);
        area.moveTo(start, y(0));
        area.lineTo(start, level);
      }
      for (const path of [line, area]) path.lineTo((start + end) / 2, level);
      if (!isJoined(row + 1)) {
        for (const path of [line, area]) path.lineTo(end, level);
        area.lineTo(end, y(0));
      }
    }
    const { context } = this;
    context.globalAlpha = 0.18;
    if (isArea) context.fill(area);
    context.globalAlpha = isArea ? 0.8 : 1;
    context.lineWidth = 1;
    context.stroke(line);
  }

  /** `[x, width]` of a span, cut a little outside the view. */
  extent(start, end, least = 0) {
    const [left, right] = [start, end].map((time) => clamp(view.x(time), -9, view.width + 9));
    return [left, Math.max(right - left, least)];
  }

  fill(style, alpha, ...rectangle) {
    this.context.fillStyle = style;
    this.context.globalAlpha = alpha;
    this.context.fillRect(...rectangle);
  }

  outline(style, lineWidth, ...rectangle) {
    Object.assign(this.context, { strokeStyle: style, globalAlpha: 1, lineWidth });
    this.context.strokeRect(...rectangle);
  }
}
