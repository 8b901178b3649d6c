// Looks up a setting that does not exist, and reads it anyway.
#include <cstring>

struct Setting {
    const char *name;
    int value;
};

static Setting settings[] = {{"retries", 3}};

Setting *find_setting(const char *name) {
    for (Setting &setting : settings) {
        if (std::strcmp(setting.name, name) == 0) return &setting;
    }
    return nullptr;
}

int read_timeout() { return find_setting("timeout")->value; }

int main() { return read_timeout(); }
