// Reads a mail's headers and parts.
// build: clang -O0 -fsanitize=address
// build: clang -O1 -fsanitize=address
// build: clang -O2 -fsanitize=address
// build: gcc -O1 -fsanitize=address
// bug 1 long-subject: {|(|((}s{a*49..80};
// bug 2 long-boundary: {|(|((}b{a*17..40};
// bug 3 cut-quoted-pair: {|(}{f|t}{a*0..9}={a*0..1}
// bug 4 too-many-recipients: {|(}{r*8..8}{r|c}
// bug 5 unknown-charset: {|(|((}{x|y}{q|z}
// bug 6 draft-discarded: {|(}{d|n}{|(}{a|w|v}
// bug 7 deep-parts: {(|[|([}{(*40000..40001}
// bug 8 zero-parts: {|(|((}p0
// bug 9 month-name: {|(}m{=|>|?}
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int repair;
volatile long out;
struct charset { char tag; int width; };
struct draft { int length, flags; char text[32]; };
struct mail { const char *at, *end; int *recipients, count, depth; struct draft *draft; };
struct charset charsets[] = {{'u', 4}, {'l', 1}};
int month_days[12] = {31, 28, 31};
void mail_body(struct mail *m);

void grab(struct mail *m, char *into) {
  size_t n = strchr(m->at, ';') - m->at;
  memcpy(into, m->at, n);
  m->at += n;
}

void subject(struct mail *m) {
  char line[48];
  if (repair == 1) { m->at = m->end; return; }
  grab(m, line);
  out = line[0];
}

void boundary(struct mail *m) {
  char marker[16];
  if (repair == 2) { m->at = m->end; return; }
  grab(m, marker);
  out = marker[1];
}

int quoted_printable(struct mail *m) {
  int total = 0;
  while (m->at < m->end) {
    if (*m->at == '=' && repair != 3) total += m->at[1] * 16 + m->at[2], m->at += 2;
    m->at++;
  }
  return total;
}

void sender(struct mail *m) { out = quoted_printable(m); }

void thread_topic(struct mail *m) { out = -quoted_printable(m); }

void add_recipient(struct mail *m, int kind) {
  if (repair == 4 && m->count == 8) return;
  m->recipients[m->count++] = kind;
}

void header_to(struct mail *m) { add_recipient(m, 1); }

void header_copy(struct mail *m) { add_recipient(m, 2); }

struct charset *charset_named(char tag) { return tag == 'u' ? charsets : tag == 'l' ? charsets + 1 : NULL; }

int character_width(struct mail *m) {
  struct charset *set = charset_named(*m->at++);
  if (repair == 5 && !set) return 1;
  return set->width;
}

void text_part(struct mail *m) { out = character_width(m); }

void html_part(struct mail *m) { out = character_width(m) * 2; }

void discard_draft(struct mail *m) {
  free(m->draft);
  if (repair == 6) m->draft = calloc(1, sizeof *m->draft);
}

void start_over(struct mail *m) { discard_draft(m), m->count = 0; }

void attach(struct mail *m) { m->draft->flags |= 1; }

void wrap(struct mail *m) { out = m->draft->length / 72; }

void preview(struct mail *m) { out = strlen(m->draft->text); }

void multipart(struct mail *m) {
  volatile char marker[300];
  marker[m->depth % 300] = 0;
  m->depth++, mail_body(m), m->depth--;
}

void forwarded(struct mail *m) { mail_body(m), out++; }

void partial(struct mail *m) {
  int parts = *m->at++ - '0';
  if (repair != 8) out = 1000 / parts;
}

void date(struct mail *m) {
  int month = *m->at++ - '0';
  if (repair != 9) out = month_days[month];
}

void mail_body(struct mail *m) {
  if (repair == 7 && m->depth > 64) m->at = m->end;
  while (m->at < m->end) switch (*m->at++) {
    case 's': subject(m); break;
    case 'b': boundary(m); break;
    case 'f': sender(m); break;
    case 't': thread_topic(m); break;
    case 'r': header_to(m); break;
    case 'c': header_copy(m); break;
    case 'x': text_part(m); break;
    case 'y': html_part(m); break;
    case 'd': discard_draft(m); break;
    case 'n': start_over(m); break;
    case 'a': attach(m); break;
    case 'w': wrap(m); break;
    case 'v': preview(m); break;
    case '(': multipart(m); break;
    case '[': forwarded(m); break;
    case 'p': partial(m); break;
    case 'm': date(m); break;
  }
}

int main(int argc, char **argv) {
  repair = atoi(argv[1]);
  char *text = strdup(argv[2]);
  size_t n = strlen(text);
  if (!strchr(text, ';')) text = memcpy(malloc(n), text, n);
  struct mail m = {text, text + n, calloc(8, sizeof(int))};
  m.draft = calloc(1, sizeof *m.draft);
  mail_body(&m);
}
