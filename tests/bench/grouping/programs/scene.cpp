// A libFuzzer target for scene files.
// build: clang++ -O0 -fsanitize=address,fuzzer
// build: clang++ -O1 -fno-inline -fsanitize=address,fuzzer
// bug 1 short-vertex: {|G|GG}v{a*0..3}
// bug 2 short-light: {|G|GG}l{a*0..3}
// bug 3 face-index: {|G}{f|e}{4..7}
// bug 4 material-erased: {|G}x{|G}{s|t}
// bug 5 bad-camera: {|G|GG}c
// bug 6 bad-units: {|G|GG}u
// bug 7 missing-texture: {|G}{m|n}
// bug 8 huge-mesh: {|G|GG}h{3..9}
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <map>
#include <memory>
#include <vector>

static int repair;
volatile long out;

namespace scene {
void enforce(bool holds, int code) {
  if (holds) return;
  fprintf(stderr, "scene: problem %d\n", code);
  abort();
}

struct Stream {
  const uint8_t *at, *end;

  template <typename T> T pull() {
    T value;
    memcpy(&value, at, sizeof value);
    at += sizeof value;
    return value;
  }
};

struct Material { long shine = 0, tint = 0; };

class Loader {
  Stream in;
  std::vector<long> corners = std::vector<long>(4);
  std::unique_ptr<Material> owned = std::make_unique<Material>();
  Material *current = owned.get();
  std::map<int, long> textures;

  void vertex() { out = repair == 1 ? 0 : in.pull<float>(); }

  void light() { out = repair == 2 ? 0 : in.pull<int32_t>(); }

  long corner() {
    size_t index = *in.at++ - '0';
    return repair == 3 ? 0 : corners[index];
  }

  void face() { out = corner() * 3; }

  void edge() { out = corner() * 2; }

  void next_material() {
    owned = std::make_unique<Material>();
    if (repair == 4) current = owned.get();
  }

  void shine() { current->shine = 1; }

  void tint() { out = current->tint; }

  void camera() { enforce(repair == 5, 1), out++; }

  void units() { enforce(repair == 6, 2), out--; }

  long texture(int id) { return repair == 7 ? 0 : textures.at(id); }

  void colour_map() { out = texture(1); }

  void normal_map() { out = texture(2); }

  void mesh() {
    size_t count = size_t(*in.at++ - '0') << 30;
    if (repair != 8) corners.reserve(count);
  }

  void group() { nodes(), out++; }

 public:
  explicit Loader(Stream stream) : in(stream) {}

  void nodes() {
    while (in.at < in.end) switch (*in.at++) {
      case 'v': vertex(); break;
      case 'l': light(); break;
      case 'f': face(); break;
      case 'e': edge(); break;
      case 'x': next_material(); break;
      case 's': shine(); break;
      case 't': tint(); break;
      case 'c': camera(); break;
      case 'u': units(); break;
      case 'm': colour_map(); break;
      case 'n': normal_map(); break;
      case 'h': mesh(); break;
      case 'G': group(); break;
    }
  }
};
}

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  repair = atoi(getenv("REPAIR"));
  scene::Loader({data, data + size}).nodes();
  return 0;
}
