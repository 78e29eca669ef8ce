// The dialog that names, merges, splits, swaps or drops a person.

const tracks = {
  open(person) {
    player.pause();
    selection.set({ person });
    this.about = { person, start_s: player.time };
    const dialog = $("track");
    $("track-title").textContent = words.person(person);
    for (const now of dialog.querySelectorAll(".now")) now.textContent = words.clock(player.time);
    const others = [...store.persons.keys()].filter((other) => other !== person);
    for (const menu of dialog.querySelectorAll("select")) {
      fillMenu(
        menu,
        others.map((other) => [other, words.person(other)]),
      );
      menu.form.hidden = !others.length;
    }
    dialog.querySelector("input").value = "";
    dialog.showModal();
  },

  async send(step) {
    const done = {
      name: "named",
      merge: "merged",
      split: "split",
      swap: "swapped",
      drop: "dropped",
    };
    const isSaved = await edits.send(step, `${words.person(step.person)} ${done[step.kind]}`);
    if (isSaved && store.persons.has(step.name)) selection.set({ person: step.name });
  },
};

for (const form of $("track").querySelectorAll("form[data-step]")) {
  form.onsubmit = () => {
    const step = {
      kind: form.dataset.step,
      ...tracks.about,
      ...Object.fromEntries(new FormData(form)),
    };
    inTurn(() => tracks.send(step));
  };
}
