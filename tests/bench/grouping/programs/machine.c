// A stack machine.
// build: clang -O0 -fsanitize=address
// build: clang -O2 -fsanitize=address
// build: gcc -O0 -fsanitize=address
// build: gcc -O2 -fsanitize=address
// bug 1 stack-full: {|(|((}{1*16..16}{1|d|k1|l2}
// bug 2 stack-empty: {|(|((}{+|1+|p|1/|n}
// bug 3 constant-index: {|(|1}k{4..6}
// bug 4 load-slot: {|(|1}l{8..9}
// bug 5 store-slot: {|(|((}1s{8..9}
// bug 6 divide-by-zero: {|(}{1..9}0{/|%}
// bug 7 no-room-for-terminator: {|(|1}{j|u}{a*1..30}
// bug 8 missing-native: {|(|((}c{x|y|z}
// bug 9 missing-handler: {|(|((}t{x|y|z}
// bug 10 jump-backwards: {|(|1}g{0..4}
#include <assert.h>
#include <ctype.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static int repair;
volatile long out;
struct routine { char key; int arity; };
struct machine { const char *code; int *stack, top, *slots; };
int constants[4] = {2, 3, 5, 7};
struct routine routines[] = {{'a', 1}, {'b', 2}};
void run(struct machine *m);

void push(struct machine *m, int value) {
  if (repair == 1 && m->top == 16) return;
  m->stack[m->top++] = value;
}

int pop(struct machine *m) {
  if (repair == 2 && m->top == 0) return 1;
  return m->stack[--m->top];
}

int operand(struct machine *m) { return *m->code++ - '0'; }

struct routine *find_routine(char key) {
  for (int i = 0; i < 2; i++)
    if (routines[i].key == key) return &routines[i];
  return NULL;
}

int arity_of(const struct routine *r) { return r->arity; }

void op_add(struct machine *m) { push(m, pop(m) + pop(m)); }

void op_negate(struct machine *m) { push(m, -pop(m)); }

void op_duplicate(struct machine *m) { push(m, m->stack[m->top - 1]); }

void op_constant(struct machine *m) {
  int index = operand(m);
  if (repair == 3 && index > 3) return;
  push(m, constants[index]);
}

void op_slot(struct machine *m, int store) {
  int slot = operand(m);
  if (store) {
    if (repair == 5 && slot > 7) return;
    m->slots[slot] = pop(m);
  } else {
    if (repair == 4 && slot > 7) return;
    push(m, m->slots[slot]);
  }
}

void op_divide(struct machine *m, int remainder) {
  int b = pop(m), a = pop(m);
  if (repair == 6 && b == 0) return;
  if (remainder) push(m, a % b);
  else push(m, a / b);
}

char *rest_as_string(struct machine *m) {
  size_t n = strlen(m->code);
  char *text = malloc(n + (repair == 7));
  strcpy(text, m->code);
  m->code += n;
  return text;
}

void op_join(struct machine *m) { puts(rest_as_string(m)); }

void op_upper(struct machine *m) { out = toupper(*rest_as_string(m)); }

void op_call(struct machine *m) {
  struct routine *r = find_routine(*m->code++);
  if (repair == 8 && !r) return;
  out = arity_of(r);
}

void op_throw(struct machine *m) {
  struct routine *r = find_routine(*m->code++);
  if (repair == 9 && !r) return;
  out = arity_of(r) + 1;
}

void op_goto(struct machine *m) {
  int distance = operand(m) - 5;
  if (repair == 10 && distance < 0) return;
  assert(distance >= 0);
}

void op_block(struct machine *m) {
  run(m);
  out++;
}

void run(struct machine *m) {
  for (char op; (op = *m->code);) switch (m->code++, op) {
    case '+': op_add(m); break;
    case 'n': op_negate(m); break;
    case 'p': out = pop(m); break;
    case 'd': op_duplicate(m); break;
    case 'k': op_constant(m); break;
    case 'l': case 's': op_slot(m, op == 's'); break;
    case '/': case '%': op_divide(m, op == '%'); break;
    case 'j': op_join(m); break;
    case 'u': op_upper(m); break;
    case 'c': op_call(m); break;
    case 't': op_throw(m); break;
    case 'g': op_goto(m); break;
    case '(': op_block(m); break;
    default: push(m, op - '0');
  }
}

struct machine *machine_new(const char *code) {
  struct machine *m = calloc(1, sizeof *m);
  m->code = code;
  m->stack = calloc(16, sizeof(int));
  m->slots = calloc(8, sizeof(int));
  return m;
}

int main(int argc, char **argv) {
  repair = atoi(argv[1]);
  run(machine_new(argv[2]));
}
