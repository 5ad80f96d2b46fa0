#include <elf.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/personality.h>

#include "images/data/qemu/address_space.h"
#include "images/data/qemu/process_log.h"
#include "images/data/qemu/warm.h"
#include "workers/launcher/sanitizers.h"
#include "workers/launcher/settings.h"

enum {
    HEAD = 256,          /* As much of a script's first line as the kernel reads. */
    DEEPEST_SCRIPTS = 4, /* As many nested interpreters as the kernel follows. */
    OWN_WORDS = 32,
};

/* ThreadSanitizer on AArch64 knows address spaces of 39, 42 and 48 bits, and an x86-64 host has 47.
 * With 42, it expects libraries and stacks from this base up. */
#define SMALL_ADDRESS_SPACE "0x40000000000"
#define SMALL_MMAP_BASE "3f000000000"

typedef struct {
    LaunchSettings settings;
    const char *self;
    const char *path;
    char **argv; /* With room before it for each script's interpreter. */
    int machine;
    bool small_address_space;
} Launch;

static char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));
static char *formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    if (size < 0)
        _exit(127);
    return text;
}

static size_t count_words(char *const *words)
{
    size_t count = 0;
    while (words[count])
        count++;
    return count;
}

static void *new_words(size_t count)
{
    void *words = calloc(count + 1, sizeof(char *));
    if (!words)
        _exit(127);
    return words;
}

static _Noreturn void give_up(const Launch *launch, const char *note, const char *text)
{
    fprintf(stderr, "farm: %s\n", text);
    note_write(launch->settings.notes, note, NOTE_NO_PID, text, strlen(text));
    _exit(127);
}

static _Noreturn void cannot_start(const Launch *launch)
{
    give_up(launch, NOTE_EXCUSE, formatted("cannot start %s: %s", launch->path, strerror(errno)));
}

static void read_settings(Launch *launch)
{
    const char *name = strrchr(launch->self, '/');
    char *path = formatted("%.*s/" LAUNCH_SETTINGS_NAME, name ? (int)(name - launch->self) : 0,
                           launch->self);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0 || read(fd, &launch->settings, sizeof launch->settings) != sizeof launch->settings)
        give_up(launch, NOTE_FAULT, formatted("cannot read %s", path));
    close(fd);
    free(path);
}

/* With -L, QEMU looks in the image for every file but the program itself. */
static void look_in_image(Launch *launch)
{
    if (!*launch->settings.image || *launch->path != '/')
        return;
    char *path = formatted("%s%s", launch->settings.image, launch->path);
    if (access(path, F_OK) == 0)
        launch->path = path;
    else
        free(path);
}

/* As the kernel does: all that follows the interpreter is one argument. */
static void take_interpreter(Launch *launch, char *line)
{
    size_t end = strcspn(line, "\n");
    while (end > 0 && strchr(" \t", line[end - 1]))
        end--;
    line[end] = '\0';
    char *name = formatted("%s", line + strspn(line, " \t"));
    char *argument = name + strcspn(name, " \t");
    if (*argument)
        *argument++ = '\0';
    argument += strspn(argument, " \t");
    if (strchr(name, '\r'))
        give_up(launch, NOTE_EXCUSE,
                formatted("cannot start %s: its lines end in CRLF", launch->path));

    launch->argv[0] = (char *)launch->path;
    if (*argument)
        *--launch->argv = argument;
    *--launch->argv = name;
    launch->path = name;
}

/* Follows "#!" lines to an ELF file. */
static void find_program(Launch *launch)
{
    for (int depth = 0; depth <= DEEPEST_SCRIPTS; depth++) {
        union {
            char text[HEAD + 1];
            Elf32_Ehdr elf; /* e_machine is in the same place in both classes. */
        } head = {0};
        look_in_image(launch);
        int fd = access(launch->path, X_OK) < 0 ? -1 : open(launch->path, O_RDONLY | O_CLOEXEC);
        if (fd < 0 || read(fd, head.text, HEAD) < 0)
            cannot_start(launch);
        close(fd);

        launch->machine = head.elf.e_machine;
        if (!memcmp(head.text, ELFMAG, SELFMAG))
            return;
        if (strncmp(head.text, "#!", 2) != 0 || depth == DEEPEST_SCRIPTS)
            break;
        take_interpreter(launch, head.text + 2);
    }
    errno = ENOEXEC;
    cannot_start(launch);
}

static const LaunchEmulator *find_emulator(const Launch *launch)
{
    for (int i = 0; i < LAUNCH_EMULATORS; i++)
        if (launch->machine && launch->settings.emulators[i].machine == launch->machine)
            return &launch->settings.emulators[i];
    give_up(launch, NOTE_UNTESTED,
            formatted("%s is for an architecture that the emulator does not run", launch->path));
}

/* Whether QEMU, or the host's libraries under it, would take the variable as their own. */
static bool concerns_emulator(const char *entry)
{
    static const char *const starts[] = {"LD_", "GLIBC_TUNABLES=", "MALLOC_", "QEMU_",
                                         "G_",  HOOK_PREFIX};
    for (size_t i = 0; i < sizeof starts / sizeof *starts; i++)
        if (!strncmp(entry, starts[i], strlen(starts[i])))
            return true;
    return false;
}

/* Gives QEMU's environment. Without the hooks, it adds options to WORDS. */
static char **pass_environment(const Launch *launch, const char ***words)
{
    const LaunchSettings *settings = &launch->settings;
    char **env = new_words(count_words(environ) + OWN_WORDS);
    char **next = env;
    for (char **entry = environ; *entry; entry++) {
        if (!concerns_emulator(*entry)) {
            *next++ = *entry;
        } else if (settings->hooks) {
            *next++ = formatted(HOOK_GUEST "%s", *entry);
        } else if (strchr(*entry, ',')) {
            give_up(launch, NOTE_UNTESTED,
                    formatted("this QEMU cannot pass on %s, which holds a comma", *entry));
        } else {
            *(*words)++ = "-E";
            *(*words)++ = *entry;
        }
    }
    if (!settings->hooks)
        return env;
    *next++ = formatted(HOOK_NOTES "=%s", settings->notes);
    if (settings->redirect)
        *next++ = formatted(HOOK_LAUNCHER "=%s", launch->self);
    if (settings->mode.reports && launch->machine == settings->machine)
        *next++ = formatted(HOOK_REPORT "=%s", settings->block_report);
    /* A steered run's snapshot may outlast the making of the cache. */
    if ((settings->mode.warm || (settings->mode.reports && settings->mode.stalls)) &&
        launch->machine == settings->machine)
        *next++ = formatted(HOOK_CACHE "=%s", settings->block_cache);
    if (launch->small_address_space)
        *next++ = formatted(HOOK_MMAP_BASE "=" SMALL_MMAP_BASE);
    if (*settings->image)
        *next = formatted(HOOK_IMAGE "=%s", settings->image);
    return env;
}

static void add_option(const char ***words, const char *name, const char *value)
{
    if (*value) {
        *(*words)++ = name;
        *(*words)++ = value;
    }
}

static _Noreturn void start_emulator(const Launch *launch)
{
    const LaunchSettings *settings = &launch->settings;
    const LaunchEmulator *emulator = find_emulator(launch);
    size_t count = count_words(launch->argv);
    const char **words = new_words(OWN_WORDS + 2 * count_words(environ) + count);
    const char **next = words;

    if (*emulator->loader) {
        *next++ = emulator->loader;
        *next++ = "--inhibit-cache";
        add_option(&next, "--library-path", settings->libraries);
    }
    *next++ = emulator->qemu;
    add_option(&next, "-L", *settings->image ? settings->image : "/");
    if (launch->machine == settings->machine)
        add_option(&next, "-cpu", settings->cpu);
    add_option(&next, "-R", launch->small_address_space ? SMALL_ADDRESS_SPACE : "");
    add_option(&next, "-plugin", settings->mode.stalls ? settings->plugin : "");
    char **env = pass_environment(launch, &next);
    *next++ = "-0";
    *next++ = launch->argv[0];
    *next++ = "--";
    *next++ = launch->path;
    memcpy(next, launch->argv + 1, count * sizeof *next);

    launch_execute(words, env);
    give_up(launch, NOTE_FAULT, formatted("cannot start %s: %s", words[0], strerror(errno)));
}

static char *add_strings(char *end, char *const *strings)
{
    for (; *strings; strings++)
        end = stpcpy(end, *strings) + 1;
    return end;
}

static void log_execution(const Launch *launch)
{
    const char *image = launch->settings.image;
    size_t prefix = strncmp(launch->path, image, strlen(image)) ? 0 : strlen(image);
    char *const *lists[] = {(char *[]){(char *)launch->path + prefix, NULL}, launch->argv, environ};
    size_t size = 0;
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        for (char *const *string = lists[i]; *string; string++)
            size += strlen(*string) + 1;

    ProcessRecord *record = new_words((sizeof *record + size) / sizeof(char *));
    *record = (ProcessRecord){PROCESS_EXECUTED, (uint32_t)size, (uint32_t)count_words(launch->argv),
                              .pid = getpid()};
    char *end = (char *)(record + 1);
    for (size_t i = 0; i < sizeof lists / sizeof *lists; i++)
        end = add_strings(end, lists[i]);
    process_log_find_ancestors(record);
    process_log_append(launch->settings.notes, record);
    free(record);
}

/* LeakSanitizer stops the threads with ptrace, which QEMU lacks. AddressSanitizer reads this
 * variable after its own, and the last setting counts. */
static void turn_off_leak_check(const Launch *launch)
{
    const char *options = getenv("LSAN_OPTIONS");
    char *changed = formatted("%s%sdetect_leaks=0", options ?: "", options ? ":" : "");
    setenv("LSAN_OPTIONS", changed, 1);
    free(changed);
    note_write(launch->settings.notes, NOTE_NO_LEAK_CHECK, NOTE_NO_PID, "", 0);
}

static void keep_errors_in_file(void)
{
    char *path = formatted("%s/" SANITIZER_ERRORS_NAME, getenv("TMPDIR") ?: "/tmp");
    int fd = open(path, SANITIZER_ERRORS_FLAGS | O_CLOEXEC, 0600);
    if (fd >= 0) {
        dup2(fd, STDERR_FILENO);
        close(fd);
    }
    free(path);
}

static void prepare_for_sanitizer(Launch *launch)
{
    Sanitizer sanitizer = sanitizer_of_program(launch->path, getenv("LD_PRELOAD"));
    if (sanitizer_loses_reports(launch->path, getenv("LD_PRELOAD"), "/proc/self/fd/2"))
        keep_errors_in_file();
    if (sanitizer == SANITIZER_NONE)
        return;
    if (sanitizer == SANITIZER_LEAK)
        give_up(launch, NOTE_UNTESTED,
                "LeakSanitizer cannot work under qemu-user; use the native or libvirt engine");
    if (sanitizer == SANITIZER_ADDRESS)
        turn_off_leak_check(launch);
    launch->small_address_space =
        sanitizer == SANITIZER_THREAD && launch->machine == EM_AARCH64 && launch->settings.hooks;
    /* Sanitizers take fixed addresses, where the kernel might otherwise have put QEMU. */
    personality((unsigned long)personality(0xffffffff) | ADDR_NO_RANDOMIZE);
}

int main(int argc, char **argv)
{
    if (argc < 3)
        return 2;
    static Launch launch;
    char **words = new_words(2 * DEEPEST_SCRIPTS + (size_t)argc);
    launch.self = argv[0];
    launch.path = argv[1];
    launch.argv = memcpy(words + 2 * DEEPEST_SCRIPTS, argv + 2, (size_t)(argc - 2) * sizeof *argv);

    read_settings(&launch);
    find_program(&launch);
    log_execution(&launch);
    prepare_for_sanitizer(&launch);
    start_emulator(&launch);
}
