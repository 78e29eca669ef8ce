// Start the page.

function goToAddressedTime() {
  const time = Number.parseFloat(new URLSearchParams(location.hash.slice(1)).get("t"));
  if (Number.isFinite(time)) player.seek(time);
}

theme.read();
frames.load(embedded("frames"));
series.load(embedded("piece"));
store.load(embedded("state")[0]);
document.body.classList.toggle("editable", store.editable);
document.body.style.setProperty("--shape", store.run.width / store.run.height);
view.showAll();
player.goTo(0);
goToAddressedTime();
source.find();

addEventListener("hashchange", goToAddressedTime);
addEventListener("resize", () => emit("layout"));
matchMedia("(prefers-color-scheme: dark)").onchange = () => {
  theme.read();
  emit("layout");
};
