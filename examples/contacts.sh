#!/bin/sh
# Makes the git repository that the README and the tutorial fuzz: a parser of contacts, in six commits.
# One of them brings a heap overflow.
set -eu
folder=${1:?usage: contacts.sh NEW-FOLDER}
mkdir "$folder"
cd "$folder"
git init -q -b main
git config user.name Example
git config user.email example@example.org
git config commit.gpgsign false

# With fixed dates, the commits have the same ids as in the manual.
day=0
commit() {
    day=$((day + 1))
    git add .
    GIT_AUTHOR_DATE="2025-03-0${day}T12:00:00Z" GIT_COMMITTER_DATE="2025-03-0${day}T12:00:00Z" git commit -qm "$1"
}
edit() {
    sed "$1" contacts.c >edited
    mv edited contacts.c
}

echo /out/ >.gitignore
cat >build.sh <<'END'
#!/bin/sh
# Builds the fuzz target into $OUT, for $SANITIZER.
set -eu
case ${SANITIZER:=address} in
coverage) flags="-fsanitize=fuzzer -fprofile-instr-generate -fcoverage-mapping" ;;
*) flags="-fsanitize=fuzzer,$SANITIZER" ;;
esac
mkdir -p "${OUT:=out}"
clang -g $flags contacts.c -o "$OUT/contacts"
END
chmod +x build.sh
cat >contacts.c <<'END'
// Reads lines such as "N:Ada", where the letter says what the text is.
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define FIELD_SIZE 16

static char *field;

static void store(const char *text, size_t length) {
    free(field);
    field = malloc(length);
    memcpy(field, text, length);
}

static void read_name(const char *text, size_t length) {
    store(text, length);
}

static void read_line(const char *line, size_t length) {
    if (length < 2 || line[1] != ':') return;
    if (line[0] == 'N') read_name(line + 2, length - 2);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    const char *line = (const char *)data, *end = line + size;
    while (line < end) {
        const char *newline = memchr(line, '\n', end - line);
        read_line(line, (newline ? newline : end) - line);
        line = newline ? newline + 1 : end;
    }
    return 0;
}
END
commit 'Read names'

edit '/^static void read_line/i\
static void read_phone(const char *text, size_t length) {\
    store(text, length);\
}\

/read_name(line/a\
    if (line[0] == '"'P'"') read_phone(line + 2, length - 2);
'
commit 'Read phone numbers'

edit 's/length < 2/length < 3/'
commit 'Skip empty fields'

edit 's/malloc(length)/malloc(FIELD_SIZE)/'
commit 'Give all fields one size'

edit '/^static void read_line/a\
    if (length > 0 \&\& line[length - 1] == '"'\\\\r'"') length--;
'
commit 'Accept Windows line ends'

echo 'A parser of contacts. ./build.sh builds its fuzz target.' >README
commit 'Say how to build'
