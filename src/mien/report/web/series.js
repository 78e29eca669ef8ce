// Per-frame values of each person and zone. A column is unpacked when it is first drawn.

const NULL_STEP = -32768;

/** One person's rows of one table, from row `first` until `stop`. What is missing is NaN. */
class Track {
  constructor(pieces) {
    this.pieces = pieces.map((piece) => ({ ...piece, rows: unpack(Int32Array, piece.rows) }));
    this.names = pieces[0].columns;
    this.first = Math.min(...this.pieces.map(({ rows }) => rows[0]));
    this.stop = Math.max(...this.pieces.map(({ rows }) => rows.at(-1))) + 1;
    this.columns = new Map();
  }

  column(name) {
    if (!this.columns.has(name)) {
      const values = new Float32Array(this.stop - this.first).fill(NaN);
      const index = this.names.indexOf(name);
      for (const { rows, scales, values: packed } of index < 0 ? [] : this.pieces) {
        const steps = unpack(Int16Array, packed[index]);
        for (let i = 0; i < rows.length; i++) {
          if (steps[i] !== NULL_STEP) values[rows[i] - this.first] = steps[i] * scales[index];
        }
      }
      this.columns.set(name, values);
    }
    return this.columns.get(name);
  }

  at(name, row) {
    return row < this.first || row >= this.stop ? NaN : this.column(name)[row - this.first];
  }

  /** `[left, top, width, height]`, or undefined if there is none in this frame. */
  box(row) {
    const box = ["left_px", "top_px", "width_px", "height_px"].map((name) => this.at(name, row));
    return box.every(Number.isFinite) ? box : undefined;
  }
}

const series = {
  load(pieces) {
    this.tables = { faces: new Map(), people: new Map(), zones: new Map() };
    for (const [table, tracks] of Object.entries(this.tables)) {
      for (const piece of pieces.filter((piece) => piece.table === table)) {
        if (!tracks.has(piece.owner)) tracks.set(piece.owner, []);
        tracks.get(piece.owner).push(piece);
      }
      for (const [owner, own] of tracks) tracks.set(owner, new Track(own));
    }
    this.ceilings = new Map();
    emit("series");
  },

  face: (person) => series.tables.faces.get(person),
  body: (person) => series.tables.people.get(person),

  /** A top for a column's scale, the same for everyone, that a few spikes don't set. */
  ceiling(table, name) {
    const key = `${table} ${name}`;
    if (!this.ceilings.has(key)) {
      const sample = [];
      for (const track of this.tables[table].values()) {
        const values = track.column(name);
        const step = Math.ceil(values.length / 2000);
        for (let i = 0; i < values.length; i += step)
          if (values[i]) sample.push(Math.abs(values[i]));
      }
      const sorted = Float32Array.from(sample).sort();
      this.ceilings.set(key, sorted[Math.floor(0.99 * sorted.length)] ?? 1);
    }
    return this.ceilings.get(key);
  },
};
