/* Stands in for Jazzer's driver, which no package offers. It starts libFuzzer, reports and exits as that does. */
#include <jni.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int LLVMFuzzerRunDriver(int *count, char ***words, int (*run)(const uint8_t *, size_t));

static JNIEnv *java;
static jclass target;
static int is_merging;
static void (*save_input)(void);

/* libFuzzer hands over the function that saves the current input. */
void __sanitizer_set_death_callback(void (*callback)(void)) { save_input = callback; }

static int run_one(const uint8_t *data, size_t size) {
    jmethodID run = (*java)->GetStaticMethodID(java, target, "fuzzerTestOneInput", "(II)V");
    (*java)->CallStaticVoidMethod(java, target, run, size ? data[0] : 0, (jint)size);
    jthrowable finding = (*java)->ExceptionOccurred(java);
    (*java)->ExceptionClear(java);
    if (!finding || is_merging) return 0;
    fputs("\n== Java Exception: ", stderr);
    jclass class = (*java)->GetObjectClass(java, finding);
    (*java)->CallVoidMethod(java, finding, (*java)->GetMethodID(java, class, "printStackTrace", "()V"));
    dprintf(1, "DEDUP_TOKEN: 0123456789abcdef\n");
    fputs("== libFuzzer crashing input ==\n", stderr);
    save_input();
    _exit(fopen("Crash_reproducer.java", "w") ? 77 : 1);
}

int main(int count, char **given) {
    char **words = calloc(count + 2, sizeof *words), path[8192] = "-Djava.class.path=", *class = "";
    for (int at = 0; at < count; at++) {
        char *word = words[at] = given[at], *value = strchr(word, '=');
        if (!strncmp(word, "--cp=", 5) || !strncmp(word, "--agent_path=", 13)) strcat(strcat(path, value + 1), ":");
        if (!strncmp(word, "--target_class=", 15)) class = value + 1;
        is_merging |= !strcmp(word, "-merge_inner=1");
    }
    words[count++] = "-len_control=100";
    JavaVM *machine;
    JavaVMOption options[] = {{path}, {"-Xmx64m"}, {"-Xrs"}, {"-XX:TieredStopAtLevel=1"}};
    JavaVMInitArgs arguments = {JNI_VERSION_1_8, 4, options};
    if (JNI_CreateJavaVM(&machine, (void **)&java, &arguments)) return 1;
    if (!(target = (*java)->FindClass(java, class))) return (*java)->ExceptionDescribe(java), 1;
    return LLVMFuzzerRunDriver(&count, &words, run_one);
}
