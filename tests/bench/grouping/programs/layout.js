// Lays out boxes.
// build: node
// build: node
// bug 1 unknown-font: {|row |row row }{text|label} {serif|mono|comic}
// bug 2 bad-style: {|row }style {x|[1,|nope}
// bug 3 bad-data: {|row }data {y|[2,|never}
// bug 4 negative-padding: {|row }pad -{1..90}
// bug 5 anchor-cycle: {|row }anchor a
// bug 6 no-columns: {|row }grid 0
// bug 7 no-source: {|row }image -
const repair = Number(process.argv[2]);
const fonts = { sans: { height: 12 } };

function invariant(holds, complaint) {
  if (!holds) throw new Error(complaint);
}

function lineHeight(font) {
  return repair === 1 ? 0 : fonts[font].height;
}

function position(name) {
  return repair === 5 ? 0 : position(name) + 1;
}

class Layout {
  text(font) { return lineHeight(font); }

  label(font) { return lineHeight(font) + 4; }

  style(json) { return repair === 2 || JSON.parse(json); }

  data(json) { return repair === 3 || JSON.parse(json); }

  pad(count) { return repair === 4 || " ".repeat(count); }

  anchor(name) { return position(name); }

  grid(columns) { invariant(repair === 6 || columns > 0, "a grid needs columns"); }

  image(source) { invariant(repair === 7 || source !== "-", "an image needs a source"); }

  row(...words) { return [words].map((child) => this.box(child)); }

  box([kind, ...words]) { return this[kind](...words); }
}

new Layout().box(process.argv[3].split(" "));
