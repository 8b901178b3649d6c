/* Reads two-byte records: a tag and a value. Three tags have a bug each, and 'H' can hang.
 *
 * -DFIXED mends the overflow, -DSWAPPED makes its input hit the null pointer instead, and
 * -DLIBFUZZER leaves out main. */
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>

#define NOINLINE __attribute__((noinline))

static volatile int sink;

NOINLINE static void follow_link(uint8_t value) {
    int *volatile link = NULL;
    sink = *link + value;
}

NOINLINE static void store_entry(uint8_t value) {
    volatile char *table = malloc(8);
#if defined(FIXED)
    table[value % 8] = 1;
#elif defined(SWAPPED)
    follow_link(value);
#else
    table[8 + value % 8] = 1;
#endif
    free((void *)table);
}

NOINLINE static void release_twice(uint8_t value) {
    volatile char *name = malloc(4);
    free((void *)name);
    sink = name[value % 4];
}

NOINLINE static void spin(void) {
    for (;;) sink = 1;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    for (size_t at = 0; at + 1 < size; at += 2) {
        uint8_t tag = data[at], value = data[at + 1];
        if (tag == 'O') store_entry(value);
        if (tag == 'N') follow_link(value);
        if (tag == 'U') release_twice(value);
        if (tag == 'H' && getenv("RECORDS_MAY_HANG")) spin();
    }
    return 0;
}

#ifndef LIBFUZZER
int main(int argc, char **argv) {
    static uint8_t data[4096];
    FILE *input = argc > 1 ? fopen(argv[argc - 1], "rb") : stdin;
    if (!input) return 3;
    return LLVMFuzzerTestOneInput(data, fread(data, 1, sizeof data, input));
}
#endif
