// The stretch of time that the timeline shows.

const FEWEST_FRAMES_IN_VIEW = 12;
const LONG_EVENT_S = 3;

const view = {
  start: 0,
  end: 1,
  /** Of each lane, in CSS pixels. */
  width: 1,

  get length() {
    return this.end - this.start;
  },

  x: (time) => ((time - view.start) / view.length) * view.width,
  time: (x) => view.start + (x / view.width) * view.length,

  fit(length) {
    const { start_s, end_s, fps } = store.run;
    return clamp(length, FEWEST_FRAMES_IN_VIEW / fps, end_s - start_s);
  },

  show(start, length = this.length) {
    length = this.fit(length);
    this.start = clamp(start, store.run.start_s, store.run.end_s - length);
    this.end = this.start + length;
    emit("view");
  },

  showAll() {
    this.show(0, Infinity);
  },

  /** Zoom in by `factor`, keeping the time `about` where it is on the screen. */
  zoom(factor, about = clamp(player.time, this.start, this.end)) {
    const length = this.fit(this.length / factor);
    this.show(about - ((about - this.start) / this.length) * length, length);
  },

  /** Bring an event into view, wide enough to be seen and to have its ends moved. */
  reveal({ onset, apex, end }) {
    if (this.x(end) - this.x(onset) < 6) {
      const length = ((end - onset) * this.width) / 24;
      this.show(apex - length / 2, length);
    } else if (apex < this.start || apex > this.end) {
      this.show(apex - this.length / 2);
    }
  },
};

on("time", () => {
  if (player.time < view.start || player.time > view.end) {
    view.show(player.time - view.length * (player.isPlaying ? 0.05 : 0.5));
  }
});
