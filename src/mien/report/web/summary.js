// The text about the whole recording: its facts, what needs attention, and the summary table.

const summary = {
  describe() {
    const { width, height, fps, start_s, end_s } = store.run;
    $("facts").textContent = [
      words.duration(end_s - start_s),
      `${width}×${height}`,
      `${Number(fps.toFixed(2))} fps`,
      words.count(store.persons.size, "person", "people"),
      store.edits && words.count(store.edits, "edit"),
    ]
      .filter(Boolean)
      .join(" · ");
    $("about").textContent =
      `Coded by Mien ${store.version}. This page holds no pictures and sends nothing anywhere.`;
  },

  notify() {
    const notice = (id, title, items) =>
      items.length > 0 &&
      el(
        "details",
        { id, className: "notice", open: $(id)?.open ?? items.length <= 3 },
        el("summary", {}, title),
        el("ul", {}, ...items.map((item) => el("li", {}, item))),
      );
    const lost = store.lost.map(([start, end]) => `${words.clock(start)} to ${words.clock(end)}`);
    const unfit = words.count(store.unfit.length, "edit no longer fits", "edits no longer fit");
    const notices = [
      notice(
        "lost",
        "Part of the recording could not be read, and is left out of every rate.",
        lost,
      ),
      notice("unfit", `${unfit} this run: kept in edits.json, but not applied.`, store.unfit),
    ];
    $("notices").replaceChildren(...notices.filter(Boolean));
  },

  offerReload() {
    const button = el("button", { id: "reload", onclick: () => location.reload() }, "Reload");
    const text = "The result was changed outside this page. ";
    if (!$("reload")) $("notices").prepend(el("p", { className: "notice" }, text, button));
    $("reload").focus();
  },

  tabulate() {
    const table = $("summary");
    for (const body of [...table.tBodies]) body.remove();
    const order = [...store.actions.keys()];
    const groups = new Map(store.summary.map(({ person }) => [person, []]));
    for (const row of store.summary) groups.get(row.person).push(row);
    for (const [person, rows] of groups) {
      rows.sort((a, b) => order.indexOf(a.action) - order.indexOf(b.action));
      const body = el("tbody", {}, ...rows.map((row) => this.row(row)));
      const colour = store.persons.get(person) ?? theme.quiet;
      const heading = el(
        "th",
        { scope: "rowgroup", rowSpan: rows.length },
        dot(colour),
        words.person(person),
      );
      body.rows[0].prepend(heading);
      table.append(body);
    }
  },

  row(row) {
    const share = row.observable_s / (store.run.end_s - store.run.start_s);
    const unseen = row.count_unobservable;
    const note = `${unseen} outside observable time, and so left out of the rate`;
    return el(
      "tr",
      { className: row.events ? "" : "quiet" },
      el("th", { scope: "row" }, words.action(row.action)),
      el("td", {}, words.number(row.events, 0), unseen > 0 && el("abbr", { title: note }, "*")),
      el("td", {}, words.number(row.rate_per_min, 1)),
      el("td", {}, words.duration(row.mean_duration_s)),
      el("td", {}, words.duration(row.total_duration_s)),
      el(
        "td",
        {},
        words.duration(row.observable_s),
        el("small", {}, `${Math.round(100 * share)}%`),
      ),
    );
  },
};

on("state", () => {
  summary.describe();
  summary.notify();
  summary.tabulate();
});
