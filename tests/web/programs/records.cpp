// Reads a record: a kind, a length, and that many bytes. `validate` trusts the length, so the
// overflow happens in one of two callees: directly in one, inside libc in the other.
#include <cstdio>
#include <cstdlib>
#include <cstring>

void print_last(const unsigned char *body, size_t length) { std::printf("%d\n", body[length - 1]); }

void print_copy(const unsigned char *body, size_t length) {
    char copy[256] = {};
    std::memcpy(copy, body, length);
    std::puts(copy);
}

int validate(const unsigned char *record, size_t size) {
    if (size < 2 || record[1] == 0) return 1;
    size_t length = record[1];
    if (record[0] % 2 == 0) {
        print_last(record + 2, length);
    } else {
        print_copy(record + 2, length);
    }
    return 0;
}

int main(int argc, char **argv) {
    std::FILE *file = argc == 2 ? std::fopen(argv[1], "rb") : nullptr;
    if (!file) return 2;
    unsigned char input[256];
    size_t size = std::fread(input, 1, sizeof input, file);
    std::fclose(file);

    auto *record = static_cast<unsigned char *>(std::malloc(size));
    std::memcpy(record, input, size);
    int status = validate(record, size);
    std::free(record);
    return status;
}
