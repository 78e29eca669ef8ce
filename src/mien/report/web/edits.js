// Send each edit to `mien review`, which saves it and answers with the new state.

const edits = {
  /** Whether the step was saved. If not, the user has been told why. */
  async send(step, done) {
    let answer;
    try {
      const response = await fetch("step", {
        method: "POST",
        headers: { "Content-Type": "application/json" },
        body: JSON.stringify({ ...step, revision: store.revision }),
      });
      answer = await response.json();
    } catch {
      answer = { refused: "mien review has stopped. Start it again, and open its new address." };
    }
    if (answer.refused) {
      say(`Not saved. ${answer.refused}`, true);
      if (answer.stale) summary.offerReload();
      return false;
    }
    if (answer.pieces) series.load(answer.pieces);
    store.load(answer.state);
    say(`Saved: ${done}.`);
    return true;
  },

  /** Accept or reject the selected event, and go on to the next that nobody has judged. */
  async judge(kind) {
    const { event } = selection;
    const next = queue.openAfter(event);
    const isSettled = kind === "reject" && event.status === "rejected";
    const done = `${words.action(event.action)} ${kind}ed`;
    if (!isSettled && !(await this.send({ kind, event }, done))) return;
    const found = next && findAgain(next);
    if (found) selection.show(found);
    else say("Saved. No event in this list is left to review.");
  },

  async move(event, start_s, end_s) {
    if (start_s > end_s) return say("Not saved. An event can't end before it starts.", true);
    const step = { kind: "move", event, start_s, end_s };
    if (await this.send(step, `${words.action(event.action)} moved`)) {
      selection.set({ event: store.eventAt(event.person, event.action, start_s) });
    }
  },

  async add(action) {
    const { person } = selection;
    const [start_s, end_s] = selection.rows.map((row) => frames.times[row]);
    const step = { kind: "add", person, action, start_s, end_s };
    if (await this.send(step, `${words.action(action)} added`)) {
      selection.set({ event: store.eventAt(person, action, start_s) });
    }
  },

  /** What a reviewed span is about: the one action that the list shows, or else all of them. */
  get reviewedActions() {
    return store.actionsOf(selection.person).filter((a) => !queue.action || a === queue.action);
  },

  async markReviewed() {
    const [first, last] = selection.rows;
    const [start_s, end_s] = [frames.times[first], frames.ends[last]];
    const step = { kind: "reviewed", person: selection.person, actions: this.reviewedActions };
    const done = `${words.duration(end_s - start_s)} marked as reviewed`;
    if (await this.send({ ...step, start_s, end_s }, done)) selection.set({});
  },

  /** Undo the last edit, and show the event that it brings back, if there is just one. */
  async undo() {
    const key = (e) => JSON.stringify([e.person, e.action, e.onset, e.offset, e.status]);
    const before = new Set(store.events.map(key));
    if (!(await this.send({ kind: "undo" }, "the last edit is undone"))) return;
    const changed = store.events.filter((event) => !before.has(key(event)));
    if (changed.length === 1) selection.show(changed[0]);
  },
};
