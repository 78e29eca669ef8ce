// Every command once: its keys, its line in the help, its button's name, and what it does.

let turn = Promise.resolve();

/** Run after all that was asked for before, so that a quick key acts on what the last one left. */
function inTurn(action) {
  turn = turn.then(action).catch(reportError);
}

const NEEDS = {
  event: [() => selection.event, "Select an event first: click one, or press N."],
  span: [() => selection.span, "Select a span first: press S and move the playhead, or drag."],
  person: [() => selection.person !== null, "Select a person first: press G."],
  edit: [() => store.edits, "There is nothing to undo."],
};

const jump = (time) => (player.pause(), player.seek(time));
const actionFor = (key) => store.actionsOf(selection.person)[key - 1];

// Each is [keys, help, what it does, what it needs, its button's name].
const COMMANDS = {
  Watch: {
    play: [["Space"], "Play or pause", () => (player.isPlaying ? player.pause() : player.play())],
    frameBack: [["←"], "One frame back", () => player.step(-1)],
    frameOn: [["→"], "One frame on", () => player.step(1)],
    secondBack: [["Shift+←"], "One second back", () => player.seek(player.time - 1)],
    secondOn: [["Shift+→"], "One second on", () => player.step(Math.ceil(store.run.fps))],
    zoomIn: [["+", "="], "Zoom in", () => view.zoom(2)],
    zoomOut: [["-"], "Zoom out", () => view.zoom(0.5)],
    zoomAll: [["0"], "Show the whole recording", () => view.showAll()],
    overlay: [["H"], "Hide or show the overlay", () => $("show-overlay").click()],
    help: [["?"], "This help", () => $("help").showModal(), null, "Keys"],
  },
  "Go through events": {
    next: [["N"], "Next event", () => queue.step(1), null, "Next"],
    previous: [["P"], "Previous event", () => queue.step(-1), null, "Back"],
    replay: [["Enter"], "Play the event", () => player.replay(selection.event), "event"],
    autoplay: [["L"], "Play each event as it comes up", () => $("autoplay").click()],
    toOnset: [["Q"], "Go to its onset", () => jump(selection.event.onset), "event"],
    toApex: [["W"], "Go to its apex", () => jump(selection.event.apex), "event"],
    toOffset: [["E"], "Go to its offset", () => jump(selection.event.offset), "event"],
    person: [["G"], "Go to the next person", () => selection.nextPerson()],
    clear: [["Esc"], "Select nothing", () => selection.set({}), null, "Cancel"],
  },
  Correct: {
    accept: [["A"], "Accept, and go on", () => edits.judge("accept"), "event", "Accept"],
    reject: [["R"], "Reject, and go on", () => edits.judge("reject"), "event", "Reject"],
    setOnset: [
      ["I"],
      "Move the onset to the playhead",
      () => edits.move(selection.event, player.time, selection.event.offset),
      "event",
      "Onset",
    ],
    setOffset: [
      ["O"],
      "Move the offset to the playhead",
      () => edits.move(selection.event, selection.event.onset, player.time),
      "event",
      "Offset",
    ],
    startSpan: [
      ["S"],
      "Start a span at the playhead",
      () => selection.set({ span: { from: player.row, to: player.row, follows: true } }),
      null,
      "Add…",
    ],
    spanInView: [
      ["V"],
      "Select the span that is in view",
      () => selection.set({ span: { from: frames.rowAt(view.start), to: frames.rowAt(view.end) } }),
    ],
    add: [
      [..."123456789"],
      "Add an event over the span",
      (key) => actionFor(key) && edits.add(actionFor(key)),
      "span",
    ],
    reviewed: [["M"], "Mark the span as reviewed", () => edits.markReviewed(), "span"],
    track: [
      ["T"],
      "Name, merge, split, swap or drop",
      () => tracks.open(selection.person),
      "person",
    ],
    undo: [["U", "Ctrl+Z"], "Undo", () => edits.undo(), "edit", "Undo"],
  },
};

const commands = new Map(
  Object.entries(COMMANDS).flatMap(([group, own]) =>
    Object.entries(own).map(([id, [keys, help, act, needs, name]]) => [
      id,
      { keys, help, act, needs: NEEDS[needs], name, isEdit: group === "Correct" },
    ]),
  ),
);

function run({ act, needs, isEdit }, key) {
  inTurn(() => {
    if (isEdit && !store.editable)
      return say("To make corrections, run mien review on this folder.");
    return needs && !needs[0]() ? say(needs[1]) : act(key);
  });
}

function keyOf({ key, shiftKey, ctrlKey, metaKey }) {
  const named = { " ": "Space", Escape: "Esc", Enter: "Enter", ArrowLeft: "←", ArrowRight: "→" }[
    key
  ];
  const held = ctrlKey || metaKey ? "Ctrl+" : "";
  return held + (shiftKey && (named || held) ? "Shift+" : "") + (named ?? key.toUpperCase());
}

document.addEventListener("keydown", (event) => {
  if (event.altKey || document.querySelector("dialog[open]")) return;
  const key = keyOf(event);
  const command = [...commands.values()].find(({ keys }) => keys.includes(key));
  // Space and Enter press a control that the keyboard has reached.
  const isControls =
    ["Space", "Enter"].includes(key) && event.target.matches("button, a, input, select, summary");
  if (!command || isControls) return;
  event.preventDefault();
  if (event.target.matches("select")) event.target.blur();
  // A key that is held down must not judge events that nobody has seen.
  if (!(event.repeat && command.isEdit)) run(command, key);
});

// After a click, Space and Enter go back to playing, and don't press that button again.
document.addEventListener("click", ({ detail, target }) => {
  if (detail > 0 && !target.closest("dialog")) target.closest("button, input")?.blur();
});

function dress(button, command, name = command.name, key = command.keys[0]) {
  if (name) button.replaceChildren(name, el("kbd", {}, key));
  return Object.assign(button, {
    title: `${command.help} (${key})`,
    onclick: () => run(command, key),
  });
}

for (const button of document.querySelectorAll("[data-command]")) {
  dress(button, commands.get(button.dataset.command));
}

$("keys").append(
  ...Object.entries(COMMANDS).map(([group, own]) => {
    const lines = Object.values(own).flatMap(([keys, help]) => [
      el("dt", {}, el("kbd", {}, keys.length > 2 ? `${keys[0]} to ${keys.at(-1)}` : keys[0])),
      el("dd", {}, help),
    ]);
    return el("section", {}, el("h3", {}, group), el("dl", {}, ...lines));
  }),
);

redrawOn("selection queue", () => {
  for (const button of document.querySelectorAll("[data-command]")) {
    const { needs } = commands.get(button.dataset.command);
    button.ariaDisabled = Boolean(needs && !needs[0]());
  }
  const adders = store.actionsOf(selection.person).map((action, i) => {
    return dress(el("button"), commands.get("add"), `+ ${words.action(action)}`, String(i + 1));
  });
  const scope = queue.action ? words.action(queue.action) : "all actions";
  const buttons = [
    ...adders,
    dress(el("button", { className: "good" }), commands.get("reviewed"), `Reviewed for ${scope}`),
    dress(el("button"), commands.get("clear")),
  ];
  if (buttons.map((button) => button.textContent).join("") !== $("span-buttons").textContent) {
    $("span-buttons").replaceChildren(...buttons);
  }
});
