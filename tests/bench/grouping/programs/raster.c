// Works out the geometry of an image.
// build: clang -O0 -fsanitize=undefined
// build: clang -O2 -fsanitize=undefined
// build: gcc -O1 -fsanitize=undefined
// bug 1 area-overflow: {i|t|m} {70000..90000} {70000..90000}
// bug 2 depth-shift: {d|p} {32..90} 1
// bug 3 palette-index: p 4 {17..200}
// bug 4 zero-density: r {1..900} 0
// bug 5 crop-right: c {2147483000..2147483600} {700..900}
// bug 6 crop-left: c -{2147483000..2147483600} {700..900}
// bug 7 gamma-cast: g {100000..900000} {100000..900000}
#include <stdio.h>
#include <stdlib.h>

static int repair;
volatile long out;
int palette[16];

int area(int width, int height) {
  if (repair == 1 && width > 30000) return 0;
  return width * height;
}

int levels(int depth) {
  if (repair == 2 && depth > 30) return 0;
  return 1 << depth;
}

void image(int a, int b) { out = area(a, b); }

void tile(int a, int b) { out = area(a / 2 * 2, b); }

void mask(int a, int b) { out = area(a, b) / 8; }

void indexed(int depth, int index) {
  out = levels(depth);
  if (repair == 3 && index > 15) return;
  out = palette[index];
}

void resolution(int pixels, int density) {
  if (repair == 4 && !density) return;
  out = pixels / density;
}

void crop(int centre, int half) {
  if (repair == 5 && centre > 1 << 30) return;
  out = centre + half;
  if (repair == 6 && centre < -(1 << 30)) return;
  out = centre - half;
}

void gamma_table(int a, int b) {
  if (repair == 7) return;
  out = a * b;
}

int main(int argc, char **argv) {
  char tag;
  int a, b;
  repair = atoi(argv[1]);
  sscanf(argv[2], "%c %d %d", &tag, &a, &b);
  switch (tag) {
    case 'i': image(a, b); break;
    case 't': tile(a, b); break;
    case 'm': mask(a, b); break;
    case 'd': out = levels(a); break;
    case 'p': indexed(a, b); break;
    case 'r': resolution(a, b); break;
    case 'c': crop(a, b); break;
    case 'g': gamma_table(a, b); break;
  }
}
