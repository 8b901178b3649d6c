// A libFuzzer target for name-server packets.
// build: clang -O0 -fsanitize=address,fuzzer
// build: clang -O1 -fsanitize=address,fuzzer
// build: clang -O2 -fno-inline -fsanitize=address,fuzzer
// bug 1 short-port: {|E|EE}P{a*0..1}
// bug 2 short-priority: {|E|EE}M{a*0..1}
// bug 3 huge-text: {|E|EE}T{3..9}
// bug 4 huge-key: {|E|EE}K{3..9}
// bug 5 label-leak: {|E}{Q|A}l
// bug 6 cookie-leak: {|E|EE}C
// bug 7 label-past-end: {|E|EE}{Q|A}{3..9}a
// bug 8 address-too-long: {|E}4{b*5..20}
// bug 9 prefix-too-long: {|E}6{b*17..30}
// bug 10 zero-class: {|E|EE}Z
// bug 11 zero-serial: {|E|EE}S
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int repair;
volatile long out;
struct cursor { const uint8_t *at, *end; };
void records(struct cursor *c);

void report_and_stop(const char *what) {
  fprintf(stderr, "packets: %s\n", what);
  abort();
}

void insist(int holds, const char *what) {
  if (!holds) report_and_stop(what);
}

void *must_allocate(size_t size) {
  void *volatile block = malloc(size);
  insist(block != NULL, "no memory");
  return block;
}

unsigned next_short(struct cursor *c) {
  unsigned value = c->at[0] << 8 | c->at[1];
  c->at += 2;
  return value;
}

void drain(struct cursor *c, void *to) {
  memcpy(to, c->at, c->end - c->at);
  c->at = c->end;
}

void service(struct cursor *c) {
  if (repair == 1 && c->end - c->at < 2) return;
  out = next_short(c);
}

void exchange(struct cursor *c) {
  if (repair == 2 && c->end - c->at < 2) return;
  out = next_short(c) + 1;
}

void text(struct cursor *c) {
  size_t size = (size_t)(*c->at++ - '0') << 30;
  if (repair != 3) free(must_allocate(size));
}

void key(struct cursor *c) {
  size_t size = (size_t)(*c->at++ - '0') << 31;
  if (repair != 4) free(must_allocate(size));
}

void domain_name(struct cursor *c) {
  int length = *c->at++;
  if (length == 'l') {
    char *label = must_allocate(64);
    if (repair == 5) free(label);
    return;
  }
  for (int i = '0'; i < length && (repair != 7 || c->at < c->end); i++) out += *c->at++;
}

void question(struct cursor *c) { domain_name(c), out++; }

void answer(struct cursor *c) { domain_name(c), out--; }

void cookie(struct cursor *c) {
  char *secret = must_allocate(24);
  if (repair == 6) free(secret);
}

void address(struct cursor *c) {
  uint8_t *bytes = must_allocate(4);
  if (repair != 8 || c->end - c->at <= 4) drain(c, bytes);
  free(bytes);
}

void prefix(struct cursor *c) {
  uint8_t bytes[16];
  if (repair != 9 || c->end - c->at <= 16) drain(c, bytes), out = bytes[0];
}

void zone_class(struct cursor *c) { insist(repair == 10, "class is zero"), out++; }

void serial(struct cursor *c) { insist(repair == 11, "serial is zero"), out--; }

void extension(struct cursor *c) { records(c), out++; }

void records(struct cursor *c) {
  while (c->at < c->end) switch (*c->at++) {
    case 'P': service(c); break;
    case 'M': exchange(c); break;
    case 'T': text(c); break;
    case 'K': key(c); break;
    case 'Q': question(c); break;
    case 'A': answer(c); break;
    case 'C': cookie(c); break;
    case '4': address(c); break;
    case '6': prefix(c); break;
    case 'Z': zone_class(c); break;
    case 'S': serial(c); break;
    case 'E': extension(c); break;
  }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  repair = atoi(getenv("REPAIR"));
  struct cursor c = {data, data + size};
  records(&c);
  return 0;
}
