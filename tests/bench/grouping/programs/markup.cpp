// Builds a document from tags.
// build: clang++ -O0 -fsanitize=address
// build: clang++ -O1 -fsanitize=address
// build: g++ -O1 -fsanitize=address
// bug 1 stale-cursor: {|<|<<}ca{|a|<}{b|i}
// bug 2 history-wraps-late: {|<}{h*4..4}{h|}{h|m}{|m}m{m*4..4}
// bug 3 bad-width: {|<|<<}w{x|y|px}
// bug 4 bad-height: {|<|<<}e{x|y|em}
// bug 5 unknown-entity: {|<|<<}&{q|z}
// bug 6 unknown-scheme: {|<|<<}@{q|z}
// bug 7 style-deleted: {|<}r{|<}{f|r|k}
// bug 8 deep-nesting: {<*100000..100001}
// bug 9 include-cycle: {|<|<<}#
#include <cstdlib>
#include <stdexcept>
#include <string>
#include <vector>

static int repair;
volatile long out;

namespace markup {
void expect(bool holds, const char *complaint) {
  if (!holds) throw std::runtime_error(complaint);
}

template <typename T> class History {
  T *items = new T[4];
  int next = 0;

 public:
  void record(T item) {
    if (next > (repair == 2 ? 3 : 4)) next = 0;
    items[next++] = item;
  }
};

struct Run { long weight = 0, slant = 0; };

struct Style {
  long size = 12, colour = 0;
};

class Builder {
  const char *at;
  std::vector<Run> runs{1};
  Run *cursor = nullptr;
  Style *style = new Style;
  History<int> headings;
  History<long> marks;
  int depth = 0;

  void append() {
    runs.push_back(Run());
    if (repair == 1) cursor = &runs.back();
  }

  void bold() { cursor->weight = 700; }

  void italic() { out = cursor->slant; }

  void heading() { headings.record(depth); }

  void mark() { marks.record(*at); }

  void width() {
    if (repair != 3) out = std::stoi(at);
    at = "";
  }

  void height() {
    if (repair != 4) out = std::stoi(at);
    at = "";
  }

  void entity() { expect(*at++ == 'l' || repair == 5, "unknown entity"); }

  void link() { expect(*at++ == 'h' || repair == 6, "unknown scheme"); }

  void reset() {
    delete style;
    if (repair == 7) style = new Style;
  }

  void font() { out = style->size; }

  void colour() { style->colour = 1; }

  void resolve(int level) {
    std::string path(40, 'p');
    if (repair != 9 || level < 9) include(level + 1);
    out = path.size();
  }

  void include(int level) {
    resolve(level);
    out++;
  }

  void element() {
    std::string name(2, *at);
    if (repair == 8 && depth > 50) return;
    depth++;
    children();
    depth -= name.size() - 1;
  }

 public:
  explicit Builder(const char *text) : at(text) {}

  void children() {
    while (*at) switch (*at++) {
      case '<': element(); break;
      case 'c': cursor = &runs.back(); break;
      case 'a': append(); break;
      case 'b': bold(); break;
      case 'i': italic(); break;
      case 'h': heading(); break;
      case 'm': mark(); break;
      case 'w': width(); break;
      case 'e': height(); break;
      case '&': entity(); break;
      case '@': link(); break;
      case 'r': reset(); break;
      case 'f': font(); break;
      case 'k': colour(); break;
      case '#': include(0); break;
    }
  }
};
}

int main(int, char **argv) {
  repair = atoi(argv[1]);
  markup::Builder(argv[2]).children();
}
