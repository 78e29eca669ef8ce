// Where people walked: each body's centre over the picture.

const MOST_POINTS_IN_PATH = 2000;

const paths = {
  isVisible: false,
  drawn: [],

  /** `{row, x, y}` for some of a person's frames, in canvas pixels. `isJump` follows an absence. */
  points(track, scale) {
    const [xs, ys, points] = [track.column("x_px"), track.column("y_px"), []];
    const step = Math.ceil(xs.length / MOST_POINTS_IN_PATH);
    for (let i = 0, last = -Infinity; i < xs.length; i += step) {
      if (Number.isNaN(xs[i])) continue;
      const isJump = i - last > Math.max(step, store.run.fps);
      points.push({ row: track.first + i, x: xs[i] * scale, y: ys[i] * scale, isJump });
      last = i;
    }
    return points;
  },

  draw() {
    if (!this.isVisible) return;
    const { context, width, height } = blank($("paths"));
    const scale = width / store.run.width;
    context.globalAlpha = 0.3;
    if (player.offset !== null) context.drawImage($("video"), 0, 0, width, height);
    context.globalAlpha = 1;
    context.font = `600 12px ${theme.font}`;
    context.lineJoin = "round";
    drawAreas(context, scale, theme.quiet);
    this.drawn = [...series.tables.people]
      .map(([person, track]) => ({ person, points: this.points(track, scale) }))
      .filter(({ points }) => points.length);
    const fade = (person) =>
      (context.globalAlpha = (this.pointedAt ?? person) === person ? 1 : 0.12);
    for (const { person, points } of this.drawn) {
      fade(person);
      this.drawPath(context, store.persons.get(person), points);
    }
    for (const { person, points } of this.drawn) {
      const { x, y } = points[points.length >> 1];
      fade(person);
      drawTag(
        context,
        person,
        store.persons.get(person),
        x + 6,
        clamp(y - 22, 0, height - 17),
        width,
      );
    }
  },

  drawPath(context, colour, points) {
    context.strokeStyle = colour;
    context.lineWidth = 1.75;
    context.beginPath();
    for (const { x, y, isJump } of points) context[isJump ? "moveTo" : "lineTo"](x, y);
    context.stroke();
    for (const [{ x, y }, fill] of [
      [points[0], theme.card],
      [points.at(-1), colour],
    ]) {
      context.fillStyle = fill;
      context.beginPath();
      context.arc(x, y, 3.5, 0, 2 * Math.PI);
      context.fill();
      context.stroke();
    }
  },

  nearest({ offsetX, offsetY }) {
    let nearest = { distance: 16 };
    for (const { person, points } of this.drawn) {
      for (const { row, x, y } of points) {
        const distance = Math.hypot(x - offsetX, y - offsetY);
        if (distance < nearest.distance) nearest = { distance, person, row };
      }
    }
    return nearest;
  },

  pointAt(person) {
    if (person === this.pointedAt) return;
    this.pointedAt = person;
    this.draw();
  },

  goTo({ person, row }) {
    if (!person) return;
    selection.set({ person });
    player.goTo(row);
    $("stage").scrollIntoView({ block: "nearest" });
    timeline.scrollTo(person);
  },
};

new IntersectionObserver((entries) => {
  paths.isVisible = entries.at(-1).isIntersecting;
  paths.draw();
}).observe($("paths"));

$("paths").onclick = (event) => paths.goTo(paths.nearest(event));
$("paths").onpointermove = (event) => paths.pointAt(paths.nearest(event).person);
$("paths").onpointerleave = () => paths.pointAt(undefined);
on("series", () => ($("paths-section").hidden = !series.tables.people.size));
redrawOn("series picture layout", () => paths.draw());
