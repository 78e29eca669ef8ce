// Find the video: where private/video.js says that it is, or where the user points.

const source = {
  link: window.mienVideo ?? { addresses: [] },

  async find() {
    if (this.link.title) {
      $("title").textContent = this.link.title;
      document.title = `${this.link.title} · Mien`;
    }
    for (const address of this.link.addresses) if (await this.open(address)) return;
    this.ask("The video was not found.");
  },

  async choose(file) {
    if (!(await this.open(URL.createObjectURL(file)))) {
      this.ask("That file won't play here, or its shape or length is not this recording's.");
    } else if (this.link.bytes && file.size !== this.link.bytes) {
      this.ask("This is not the very file that was coded, so check that the overlay fits.");
    }
  },

  /** Show the video at an address, if there is one that can be this result's. */
  async open(address) {
    const video = $("video");
    player.pause();
    player.offset = null;
    const hasLoaded = await new Promise((resolve) => {
      video.onloadedmetadata = () => resolve(true);
      video.onerror = () => resolve(false);
      video.src = address;
    });
    const offset = this.link.offset_s ?? 0;
    const shape = video.videoWidth / video.videoHeight / (store.run.width / store.run.height);
    const isLongEnough = video.duration > frames.times.at(-1) + offset - 1;
    if (!(hasLoaded && Math.abs(shape - 1) < 0.07 && isLongEnough)) return this.close();
    video.onerror = () => {
      this.close();
      this.ask("The video stopped loading.");
    };
    video.hidden = false;
    $("video-note").hidden = true;
    player.offset = offset;
    player.goTo(player.row);
    return true;
  },

  close() {
    const video = $("video");
    player.offset = null;
    video.hidden = true;
    video.removeAttribute("src");
    video.load();
    emit("picture");
    return false;
  },

  ask(why) {
    $("video-trouble").textContent = why;
    $("video-note").hidden = false;
  },
};

$("choose-video").onclick = () => $("video-file").click();
$("video-file").onchange = ({ target }) => target.files[0] && source.choose(target.files[0]);
