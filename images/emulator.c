#include "images/emulator.h"

#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/json.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "base/units.h"
#include "images/emulator_build.h"
#include "images/identity.h"

/* Changes with what images/probe/ looks for, so that old answers are not used. */
#define PROBE_VERSION "emulator check 3"
#define PROBE_TIMEOUT (2 * MINUTE)

/* By the names that images/probe/guest.c prints. */
static const struct {
    const char *name;
    bool tolerated;
    const char *sentence;
} known_faults[] = {
    {"tls-after-signal", false,
     "a thread gets another thread's local storage after a signal, which crashes Mono and OpenJDK"},
    {"signal-stack-alignment", false,
     "signal handlers start on a misaligned stack, which crashes CoreCLR"},
    /* Every stock x86-32 QEMU with a vDSO has it, and runtimes meet it only as they crash. */
    {"signal-frame-unwinding", true,
     "unwinding through a signal frame, as pthread_cancel() does, crashes the program"},
    {"thumb-signal-return", true,
     "QEMU aborts when a signal handler returns to an address with the Thumb bit, as Mono's do"},
    {"map-32bit", true, "mmap ignores MAP_32BIT"},
};

/* From "qemu-aarch64 version 10.0.13 (Debian ...)". */
static char *read_version(const char *path, Arch arch, Cancel *cancel, GError **error)
{
    g_auto(ProcessResult) result = {0};
    ProcessSpec spec = {.argv = STRINGS(path, "--version"), .timeout = PROBE_TIMEOUT / 4};
    if (!process_run(&spec, cancel, &result, error))
        return NULL;

    g_auto(GStrv) words = g_strsplit_set(result.output->str, " \n", 4);
    const char *wanted = arch_info(arch)->qemu;
    if (g_strv_length(words) < 3 || !g_str_has_prefix(words[0], "qemu-") ||
        !g_str_equal(words[1], "version"))
        error_usage(error, "%s is not a user-mode QEMU; %s needs a qemu-%s", path, arch_name(arch),
                    wanted);
    else if (!g_str_equal(words[0] + strlen("qemu-"), wanted))
        error_usage(error, "%s is %s, but %s needs a qemu-%s", path, words[0], arch_name(arch),
                    wanted);
    else
        return g_strdup(words[2]);
    return NULL;
}

char *emulator_probe_program(Arch arch)
{
    g_autofree char *name = g_strconcat("images/probe/farm-probe-", arch_name(arch), NULL);
    return paths_helper(name);
}

/* What the guest printed, if it ran to its end. */
static char *run_probe(const char *path, Arch arch, Cancel *cancel, GError **error)
{
    g_autofree char *guest = emulator_probe_program(arch);
    if (access(guest, R_OK) < 0) {
        error_errno(error, "farm's installation lacks %s", guest);
        return NULL;
    }

    ProcessSpec spec = {.argv = STRINGS("env", "-i", "PATH=/usr/bin:/bin", "LC_ALL=C", "sh", "-c",
                                        "ulimit -c 0; exec \"$@\"", "sh", path, guest),
                        .timeout = PROBE_TIMEOUT};
    g_auto(ProcessResult) result = {0};
    if (!process_run(&spec, cancel, &result, error))
        return NULL;
    if (result.timed_out || result.status > 128 ||
        !g_str_has_suffix(result.output->str, "done\n")) {
        g_autofree char *said = text_one_line(result.errors->str, 300);
        error_fail(error, "%s cannot run a small %s program (status %d) %s", path, arch_name(arch),
                   result.status, said);
        return NULL;
    }
    return g_strdup(result.output->str);
}

/* What a QEMU was found to be and do. It is cached as JSON. */
typedef struct {
    char *version;
    char *faults; /* The probe's output, which names those that it met. */
} ProbeResult;

static void probe_result_clear(ProbeResult *result)
{
    g_free(result->version);
    g_free(result->faults);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(ProbeResult, probe_result_clear)

static bool probe(const char *path, Arch arch, ProbeResult *result, Cancel *cancel, GError **error)
{
    result->version = read_version(path, arch, cancel, error);
    result->faults = result->version ? run_probe(path, arch, cancel, error) : NULL;
    return result->faults != NULL;
}

static bool load_probe_result(const char *file, ProbeResult *result)
{
    size_t size = 0;
    g_autofree char *text = files_read(file, MIB, &size, NULL);
    g_autoptr(json_t) json = text ? json_parse(text, size, NULL) : NULL;
    if (!json_get_text(json, "found"))
        return false;
    *result = (ProbeResult){json_dup_text(json, "version"), json_dup_text(json, "found")};
    return true;
}

static void save_probe_result(const char *file, const ProbeResult *result)
{
    g_autoptr(json_t) json = json_pack("{so so}", "version", json_text(result->version), "found",
                                       json_text(result->faults));
    g_autofree char *text = json_to_text(json);
    files_write(file, text, strlen(text), NULL); /* A read-only cache only costs time. */
}

static bool probe_once(const char *path, Arch arch, ProbeResult *result, Cancel *cancel,
                       GError **error)
{
    Hash identity;
    if (!identity_of_file(path, PROBE_VERSION, &identity, error))
        return false;
    g_autofree char *name = g_strdup_printf("qemu/checks/%s-%s", arch_name(arch), identity.hex);
    g_autofree char *file = paths_cache(name);
    if (load_probe_result(file, result))
        return true;
    if (!probe(path, arch, result, cancel, error))
        return false;
    save_probe_result(file, result);
    return true;
}

static GStrv describe_faults(const char *found, bool tolerated)
{
    g_autoptr(GStrvBuilder) sentences = g_strv_builder_new();
    for (size_t i = 0; i < G_N_ELEMENTS(known_faults); i++)
        if (known_faults[i].tolerated == tolerated && strstr(found, known_faults[i].name))
            g_strv_builder_add(sentences, known_faults[i].sentence);
    return g_strv_builder_end(sentences);
}

static char *locate(Arch arch, const char *path, Cancel *cancel, GError **error)
{
    if (!path)
        return emulator_build(cancel, error) ? emulator_build_path(arch) : NULL;
    char *found = g_find_program_in_path(path);
    if (!found)
        error_usage(error, "the QEMU for %s, %s, is missing or is not a program", arch_name(arch),
                    path);
    return found;
}

Emulator *emulator_get(Arch arch, const char *path, Cancel *cancel, GError **error)
{
    g_autofree char *program = locate(arch, path, cancel, error);
    g_auto(ProbeResult) result = {0};
    if (!program || !probe_once(program, arch, &result, cancel, error))
        return NULL;

    Emulator *emulator = g_new(Emulator, 1);
    *emulator = (Emulator){
        .path = g_steal_pointer(&program),
        .version = g_steal_pointer(&result.version),
        .hooks = !path,
        .defects = describe_faults(result.faults, false),
        .quirks = describe_faults(result.faults, true),
    };
    return emulator;
}

void emulator_free(Emulator *emulator)
{
    if (!emulator)
        return;
    g_free(emulator->path);
    g_free(emulator->version);
    g_strfreev(emulator->defects);
    g_strfreev(emulator->quirks);
    g_free(emulator);
}

bool emulator_is_built(void)
{
    g_autofree char *path = emulator_build_path(arch_host());
    return access(path, X_OK) == 0;
}
