/* A parser whose bugs and fixes are switched by `config.h`, so that a test can write any history. */
#include <malloc.h>
#include <signal.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include "config.h"

volatile char sink;
void *volatile kept;

static void store(const uint8_t *data, size_t size) {
#ifdef ABORTS
    if (size > 8) abort();
#endif
#if !defined(OVERFLOW) || defined(MENDED)
    if (size > 8) return;
#endif
    volatile char *cell = malloc(8);
    for (size_t at = 0; at < size; at++) cell[at] = data[at];
    free((void *)cell);
}

__attribute__((noinline)) static void read_short(const uint8_t *data, size_t size) {
#ifdef GUARDS_SHORT
    if (size > 8) return;
#endif
    store(data, size);
    sink = 1;
}

__attribute__((noinline)) static void read_long(const uint8_t *data, size_t size) {
#ifdef GUARDS_LONG
    if (size > 8) return;
#endif
    store(data, size);
    sink = 2;
}

__attribute__((noinline)) static void release(const uint8_t *data) {
    volatile char *cell = malloc(4);
    cell[0] = data[0];
    free((void *)cell);
#ifdef STALE
    sink = cell[0];
#endif
}

__attribute__((noinline)) static void look_up(int index) {
    static volatile char table[4];
#ifndef INDEX
    index &= 3;
#endif
    sink = table[index];
}

/* Spoils the size of what follows a cell. glibc notices at the next large allocation, with its lock held. */
__attribute__((noinline)) static void spill(void) {
    volatile char *cell = malloc(100000);
    for (size_t at = 0; at < 8; at++) cell[malloc_usable_size((void *)cell) + at] = 0x7f;
}

#ifdef NESTED
/* A recursive parser: each order of brackets is another path to `store`. */
static void value(const uint8_t *data, size_t size);

#define BRACKET(name, number)                                                      \
    __attribute__((noinline)) static void name(const uint8_t *data, size_t size) { \
        value(data + 1, size - 1);                                                 \
        sink = number;                                                             \
    }
BRACKET(list, 3)
BRACKET(map, 4)

__attribute__((noinline)) static void value(const uint8_t *data, size_t size) {
    if (size < 2) return;
#ifdef GUARDS_ALL_BUT_MAP_OF_LIST
    if (data[0] == 's' && !(data[-1] == '[' && data[-2] == '{')) return;
#endif
    if (data[0] == '[') list(data, size);
    if (data[0] == '{') map(data, size);
    if (data[0] == 's') read_short(data + 1, size - 1);
    sink = 5;
}
#endif

#ifdef STICKS_WHILE_DYING
#include <sanitizer/asan_interface.h>

/* It runs after the report, and before libFuzzer saves the input. */
static void stick(const char *report) {
    signal(SIGINT, SIG_IGN);
    for (;;) sink = report[0];
}
#endif

/* It keeps the fuzzer from finding the way past a comparison by itself. */
__attribute__((noinline, unused)) static uint64_t hash(const uint8_t *data, size_t size) {
    uint64_t sum = 0;
    for (size_t at = 0; at < size; at++) sum = (sum + data[at]) * 0x9e3779b97f4a7c15u;
    return sum;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    if (size < 2) return 0;
#ifdef SHALLOW
    if (data[0] == '!') *(volatile int *)16 = 1;
#endif
#ifdef DAMAGES
    /* By a sum, which tells the fuzzer nothing of how to make such an input. */
    uint32_t sum = 0;
    for (size_t at = 0; at < size; at++) sum = sum * 2654435761u + data[at];
    if (sum == 0x4d5999ca) spill(); /* "shows late" */
    if (size == 39) free(kept = malloc(100000));
    if (sum == 0x98e3a33e) spill(), *(volatile char *)malloc(100000) = 1; /* "shows at once" */
#endif
#ifdef FLAKY
    if (arc4random_uniform(3)) return 0;
#endif
#ifndef UNCALLED
    if (data[0] == 'S') read_short(data + 1, size - 1);
    if (data[0] == 'L') read_long(data + 1, size - 1);
#else
    if (sink == 77) read_short(data + 1, size - 1);
#endif
#ifdef NESTED
    if (data[0] == 'N' && data[1] == ':') value(data + 2, size - 2);
#endif
    if (data[0] == 'R' && data[1] == 'x') release(data);
#ifdef KEYWORD
    if (size > 8 && !memcmp(data, "keyword", 7)) {
        read_long(data, 1);
        release(data);
    }
#endif
    if (data[0] == 'T' && data[1] == '4') look_up(data[1] - '0');
#ifdef CARRIES
    /* One input leaves a stale pointer, and only another can use it. */
    if (data[0] == 'C' && !kept) free(kept = malloc(4));
    if (data[0] == 'U' && kept) sink = *(char *)kept;
#endif
#ifdef FILLS
    static volatile char names[40];
    static int count;
    if (data[0] == 'F') names[count++] = 1;
#endif
#ifdef WEARS_OUT
    static int runs;
    if (++runs == 3000) abort();
#endif
#ifdef STICKS_WHILE_DYING
    static int runs;
    __asan_set_error_report_callback(stick);
    if (++runs == 3000) *(volatile int *)16 = 1;
#endif
#ifdef ON_OLD_TESTCASE
    if (hash(data, size) == hash((const uint8_t *)"S123456789", 10)) abort();
#endif
#ifdef BESIDE_FIXED
    if (size > 9 && hash(data, 9) == hash((const uint8_t *)"S12345678", 9) && data[9] != '9') abort();
#endif
#ifdef TRAILER
    if (data[size - 1] == '$') release(data);
#endif
    return 0;
}
