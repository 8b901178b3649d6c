// Lists an archive's members.
// build: clang -O0 -fsanitize=address
// build: clang -O1 -fsanitize=address
// build: clang -O2 -fsanitize=address
// build: gcc -O1 -fsanitize=address
// bug 1 long-name: {|D|DD|M1}N{a*25..60};
// bug 2 long-link: {|D|DD}L{b*41..70};
// bug 3 short-size: {|D|M1|DDD}S{1*0..3}
// bug 4 short-time: {|D|M1}T{1*0..5}
// bug 5 checksum-past-end: {|D|DD}{H|F}{z*1..6}
// bug 6 owner-dropped: {|D}o{|D|M1}{p|q|r}
// bug 7 last-entry-dropped: {|D}x{|D}{y|w}
// bug 8 unknown-method: {|D|DD}M{5..9}
// bug 9 unknown-cipher: {|D|M1}C{3..9}
// bug 10 deep-folders: {D*90000..90001}
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int repair;
volatile long out;
struct entry { long size, mode; char label[16]; };
struct archive { const char *at, *end; struct entry *owner, *last; int depth; };
void list_members(struct archive *a);

void give_up(const char *why) {
  fprintf(stderr, "archive: %s\n", why);
  abort();
}

void take_text(char *to, const char *from, int length) {
  for (int i = 0; i < length; i++) to[i] = from[i];
  to[length] = 0;
}

long little_endian(const char *bytes, int count) {
  long value = 0;
  for (int i = 0; i < count; i++) value |= (long)bytes[i] << (8 * i);
  return value;
}

struct entry *entry_new(void) { return calloc(1, sizeof(struct entry)); }

void entry_release(struct entry *e) {
  out = e->size;
  free(e);
}

int field_length(struct archive *a) {
  int n = 0;
  while (a->at + n < a->end && a->at[n] != ';') n++;
  return n;
}

void member_name(struct archive *a) {
  char name[24];
  int n = field_length(a);
  if (repair != 1 || n < 24) take_text(name, a->at, n), puts(name);
  a->at += n;
}

void member_link(struct archive *a) {
  char target[40];
  int n = field_length(a);
  if (repair != 2 || n < 40) take_text(target, a->at, n), puts(target);
  a->at += n;
}

void member_size(struct archive *a) {
  if (repair != 3 || a->end - a->at >= 4) out = little_endian(a->at, 4);
  a->at += 4;
}

void member_time(struct archive *a) {
  if (repair != 4 || a->end - a->at >= 6) out = little_endian(a->at, 6);
  a->at += 6;
}

int block_checksum(struct archive *a) {
  int sum = 0, n = field_length(a);
  for (int i = 0; i < n + (repair != 5); i++) sum += a->at[i];
  a->at += n;
  return sum;
}

void verify_header(struct archive *a) { out = block_checksum(a) ^ 1; }

void verify_footer(struct archive *a) { out = block_checksum(a) ^ 2; }

void forget_owner(struct archive *a) {
  entry_release(a->owner);
  if (repair == 6) a->owner = entry_new();
}

void skip_member(struct archive *a) {
  entry_release(a->last);
  if (repair == 7) a->last = entry_new();
}

void print_owner(struct archive *a) { puts(a->owner->label); }

void change_mode(struct archive *a) { a->owner->mode = 0644; }

void add_quota(struct archive *a) { out += a->owner->size; }

void repeat_member(struct archive *a) { out = a->last->size; }

void hard_link(struct archive *a) { a->last->mode++; }

void choose_method(struct archive *a) {
  if (*a->at++ > '4' && repair != 8) give_up("no such method");
}

void choose_cipher(struct archive *a) {
  if (*a->at++ > '2' && repair != 9) give_up("no such cipher");
}

void enter_folder(struct archive *a) {
  volatile char path[200];
  path[a->depth % 200] = 0;
  if (repair == 10 && a->depth > 100) return;
  a->depth++;
  list_members(a);
  a->depth--;
}

void list_members(struct archive *a) {
  while (a->at < a->end) switch (*a->at++) {
    case 'N': member_name(a); break;
    case 'L': member_link(a); break;
    case 'S': member_size(a); break;
    case 'T': member_time(a); break;
    case 'H': verify_header(a); break;
    case 'F': verify_footer(a); break;
    case 'M': choose_method(a); break;
    case 'C': choose_cipher(a); break;
    case 'D': enter_folder(a); break;
    case 'o': forget_owner(a); break;
    case 'p': print_owner(a); break;
    case 'q': change_mode(a); break;
    case 'r': add_quota(a); break;
    case 'x': skip_member(a); break;
    case 'y': repeat_member(a); break;
    case 'w': hard_link(a); break;
  }
}

int main(int argc, char **argv) {
  repair = atoi(argv[1]);
  size_t n = strlen(argv[2]);
  char *bytes = memcpy(malloc(n), argv[2], n);
  struct archive a = {bytes, bytes + n};
  a.owner = entry_new();
  a.last = entry_new();
  list_members(&a);
}
