/* Real cores, from QEMU on every architecture and from the kernel. */
#include <elf.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/list.h"
#include "base/random.h"
#include "images/emulator.h"
#include "images/image.h"
#include "tests/support/support.h"
#include "triage/core/core.h"

#define FAULT "store_inlined private_fault library_entry "

typedef struct {
    Arch arch;
    char *folder;
    char *root;
    char *qemu;
} Guest;

static void build(Guest *guest)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(Emulator) emulator = emulator_get(guest->arch, NULL, NULL, &error);
    g_assert_no_error(error);
    g_autoptr(Image) image = image_get(&(ImageSpec){0}, guest->arch, NULL, &error);
    g_assert_no_error(error);
    g_autofree char *sources = support_source("tests/programs/cores");
    g_autofree char *scratch = support_folder();

    guest->folder = g_build_filename(scratch, "päth with spaces", NULL);
    guest->root = g_strdup(image->root);
    guest->qemu = g_strdup(emulator->path);
    g_free(support_shell(scratch,
                         "mkdir '%s' && cd '%s' && cp '%s'/* . && cc='%s-gcc -O2 -g -pthread' &&"
                         "$cc -c -fPIC crash.c library.c && $cc -shared library.o -o libcrash.so &&"
                         "cp libcrash.so libopened.so &&"
                         "$cc crash.o -o crash -L. -lcrash -Wl,-rpath,'$ORIGIN'",
                         guest->folder, guest->folder, sources, arch_info(guest->arch)->triple));
}

/* Runs SCRIPT in the guest's folder, where $cc and $tools- are its compiler and binutils. */
static void shell(const Guest *guest, const char *script)
{
    if (!guest->folder)
        build((Guest *)guest);
    g_free(support_shell(guest->folder, "tools=%s; cc=\"$tools-gcc -O2 -g -pthread\"; %s",
                         arch_info(guest->arch)->triple, script));
}

/* Leaves COMMAND's core in "it". The folder named core keeps QEMU's own from being written. */
static void crash(const Guest *guest, const char *command)
{
    shell(guest, "rm -f it perf-*; mkdir -p core");
    g_free(support_shell(guest->folder,
                         "ulimit -c unlimited; ulimit -s 512;"
                         "(timeout -s KILL 100 '%s' -s 524288 -L '%s' %s || true) 2>/dev/null;"
                         "mv qemu_*.core it && { mv perf-*.map perf-it 2>/dev/null || true; }",
                         guest->qemu, guest->root, command));
}

/* EXE is a name in the guest's folder, or NULL. */
static Evidence *try_read(const Guest *guest, const char *exe, GPtrArray *modules, GError **error)
{
    g_autofree char *core = g_build_filename(guest->folder, "it", NULL);
    g_autofree char *map = g_build_filename(guest->folder, "perf-it", NULL);
    g_autofree char *exe_path = exe ? g_build_filename(guest->folder, exe, NULL) : NULL;
    PathMapping mappings[] = {{"/", guest->root}, {guest->folder, guest->folder}};
    CoreSource source = {core, exe_path, guest->folder, mappings, 2, map, false, NULL};
    g_autoptr(Evidence) evidence = evidence_new();
    return core_read(&source, evidence, modules, NULL, error) ? g_steal_pointer(&evidence) : NULL;
}

static Evidence *read_core(const Guest *guest)
{
    g_autoptr(GError) error = NULL;
    Evidence *evidence = try_read(guest, NULL, NULL, &error);
    g_assert_no_error(error);
    return evidence;
}

static GPtrArray *frames_of(const Evidence *evidence, guint thread)
{
    g_assert_cmpuint(thread, <, evidence->threads->len);
    return ((Thread *)evidence->threads->pdata[thread])->frames;
}

/* PATTERN is a regular expression for part of the stack's function names, joined by spaces. */
static void assert_stack(const Evidence *evidence, guint thread, const char *pattern)
{
    g_autoptr(GString) names = g_string_new(NULL);
    each_in (Frame, frame, frames_of(evidence, thread))
        g_string_append_printf(names, "%s ",
                               frame->signal     ? "SIGNAL"
                               : frame->function ? frame->function
                                                 : "-");
    if (!g_regex_match_simple(pattern, names->str, 0, 0))
        g_error("the stack '%s' lacks '%s'", names->str, pattern);
}

static void expect_stack(const Guest *guest, const char *command, const char *pattern)
{
    crash(guest, command);
    g_autoptr(Evidence) evidence = read_core(guest);
    assert_stack(evidence, 0, pattern);
}

static void expect_refusal(const Guest *guest, const char *exe, ErrorCode code, const char *words)
{
    g_autoptr(GError) error = NULL;
    g_assert_null(try_read(guest, exe, NULL, &error));
    g_assert_error(error, FARM_ERROR, (int)code);
    g_assert_nonnull(strstr(error->message, words));
}

static void test_fault(const void *data)
{
    const Guest *guest = data;
    crash(guest, "./crash fault");
    g_autoptr(GPtrArray) modules = list_new(core_module_free);
    g_autoptr(Evidence) evidence = try_read(guest, NULL, modules, NULL);
    assert_stack(evidence, 0, "^" FAULT "fault worker start_thread \\S+ $");
    assert_stack(evidence, 1, " main .* _start $");
    g_assert_cmpint(evidence->signal, ==, SIGSEGV);
    g_assert_true(((Thread *)evidence->threads->pdata[0])->signalled);
    g_assert_false(((Thread *)evidence->threads->pdata[1])->signalled);
    g_assert_false(evidence->core_cut_off);

    Frame **frames = (Frame **)frames_of(evidence, 0)->pdata;
    g_assert_true(frames[0]->inlined && !frames[1]->inlined);
    g_assert_true(g_str_has_suffix(frames[0]->file, "päth with spaces/library.c"));
    g_assert_true(g_str_has_suffix(frames[0]->module, "/libcrash.so"));
    g_assert_cmpint(frames[0]->line, ==, 6);
    g_assert_cmpint(frames[1]->line, ==, 11);

    const CoreModule *program = modules->pdata[0];
    g_assert_true(program->is_exe && g_str_has_suffix(program->host, "/crash"));
    g_assert_cmpuint(modules->len, >=, 4);
}

static void test_hard_stacks(const void *guest)
{
    expect_stack(guest, "./crash handled",
                 " raise abort .*aborts on_signal SIGNAL " FAULT "fault handled worker ");
    expect_stack(guest, "./crash raised", " on_signal_with_info SIGNAL .* raise raised worker ");
    expect_stack(guest, "./crash null", "^- null_call worker ");
    expect_stack(guest, "./crash wild", " on_signal SIGNAL - wild_call worker ");
    expect_stack(guest, "./crash generated", " fault Script::hot loop run_generated generated ");
    expect_stack(guest, "./crash frameless",
                 " fault Script::hot loop run_generated generated_frameless worker ");
    expect_stack(guest, "./crash opened", "^" FAULT "opened worker ");
    expect_stack(guest, "./crash overflow", "^(overflow ){256}$");
}

static void test_kinds_of_program(const void *guest)
{
    shell(guest, "$cc -static crash.o library.o -o static 2>/dev/null &&"
                 "$cc -no-pie crash.o library.o -o fixed && $tools-g++ -O2 -g throw.cpp -o throw");
    expect_stack(guest, "./static raised", " abort .*aborts on_signal_with_info SIGNAL .* raised ");
    expect_stack(guest, "./static copy", "^\\w*mem\\w+ (memcpy )?copies worker ");
    expect_stack(guest, "./fixed fault", "^" FAULT "fault worker ");
    expect_stack(guest, "./throw",
                 " __cxa_throw vm::\\(anonymous namespace\\)::check vm::Heap<int>::at main ");
}

static void test_debug_files(const void *data)
{
    const Guest *guest = data;
    shell(guest, "mkdir -p split/.debug && $tools-strip crash -o split/crash &&"
                 "$cc -shared library.o -Wl,--build-id=none -o split/libcrash.so && cd split &&"
                 "$tools-objcopy --only-keep-debug --compress-debug-sections libcrash.so lib.dbg &&"
                 "$tools-objcopy -S --add-gnu-debuglink=lib.dbg libcrash.so && mv lib.dbg .debug");
    expect_stack(guest, "split/crash handled",
                 " __\\w*assert_fail(_base)? - - SIGNAL " FAULT "- - - start_thread ");

    /* The private function must not take the name of the exported one before it. */
    shell(guest, "echo >>split/.debug/lib.dbg");
    g_autoptr(Evidence) evidence = read_core(guest);
    assert_stack(evidence, 0, " SIGNAL - library_entry - - - start_thread ");
}

/* An image with no debug files, and with links that would lead to the host. */
static void test_bare_image(const void *data)
{
    crash(data, "./crash handled");
    Guest bare = *(const Guest *)data;
    g_autofree char *root = support_folder();
    g_free(support_shell(
        root,
        "mkdir real && cp -L '%s'/lib/*/libc.so.6 real && mkdir -p usr/lib &&"
        "ln -s /usr/lib lib && ln -s ../../../../real usr/lib/$(%s-gcc -print-multiarch)",
        bare.root, arch_info(bare.arch)->triple));
    bare.root = root;
    g_autoptr(Evidence) evidence = read_core(&bare);
    assert_stack(evidence, 0,
                 " raise abort .*aborts on_signal SIGNAL " FAULT "fault handled worker");
    assert_stack(evidence, 1, " main .*_start $");
    g_assert_true(g_str_has_suffix(evidence->reason, "aborts: Assertion `nowhere' failed."));

    bare.root = (char *)"/nonexistent";
    g_autoptr(Evidence) without_libc = read_core(&bare);
    assert_stack(without_libc, 0, "^(- )+aborts on_signal ");
}

static void test_wrong_program(const void *guest)
{
    shell(guest,
          "sed 's/return fault() + 1/return fault() * rand() + aborts()/' crash.c >other.c &&"
          "$cc -fPIC other.c -o other -L. -lcrash -Wl,-rpath,'$ORIGIN' &&"
          "$tools-strip crash -o stripped");
    crash(guest, "./crash fault");
    expect_refusal(guest, "other", ERROR_USAGE, "is not the program");
    expect_refusal(guest, "libcrash.so", ERROR_USAGE, "is not the program");
    expect_refusal(guest, "crash.c", ERROR_USAGE, "not an ELF program");
    g_autoptr(Evidence) stripped = try_read(guest, "stripped", NULL, NULL);
    assert_stack(stripped, 0, "^" FAULT "- - start_thread ");
}

static void test_compressed_and_cut(const void *data)
{
    const Guest *guest = data;
    crash(guest, "./crash fault");
    shell(guest, "cp it whole && zstd -qf whole -o it");
    g_autoptr(Evidence) packed = read_core(guest);
    assert_stack(packed, 0, "^" FAULT "fault worker ");

    shell(guest, "head -c 40000 whole >it");
    g_autoptr(Evidence) cut = read_core(guest);
    g_assert_true(cut->core_cut_off);
    shell(guest, "head -c 100 whole >it");
    expect_refusal(guest, NULL, ERROR_FAILED, "cut off");
    shell(guest, "cp crash it");
    expect_refusal(guest, NULL, ERROR_FAILED, "is not a core");
}

static void test_kernel(const void *data)
{
    g_autofree char *pattern = files_read("/proc/sys/kernel/core_pattern", 4096, NULL, NULL);
    if (!pattern || !g_str_has_prefix(pattern, "core") || strchr(pattern, '/')) {
        g_test_skip("this host's kernel does not write cores to the current folder");
        return;
    }
    shell(data, "mkdir kernel && cd kernel && ulimit -c unlimited && ulimit -s 512 &&"
                "(../crash raised || true) 2>/dev/null; mv core* ../it");
    Guest native = *(const Guest *)data;
    native.root = (char *)"/";
    g_autoptr(Evidence) evidence = read_core(&native);
    assert_stack(evidence, 0, " abort .*aborts on_signal_with_info SIGNAL .* raised worker ");
    assert_stack(evidence, 1, " main ");
    g_assert_cmpint(evidence->signal, ==, SIGABRT);
}

/* Changes a few bytes that are not zero, as the rest mostly mean nothing. Half are in headers. */
static void damage(const Guest *guest, const char *name, GBytes *whole, Random *random)
{
    static const uint8_t extremes[] = {0, 1, 0x7f, 0x80, 0xff};
    size_t size = 0;
    g_autofree uint8_t *bytes = g_bytes_unref_to_data(g_bytes_ref(whole), &size);
    size_t reach = random_below(random, 2) ? MIN(size, 2048) : size;
    for (uint64_t left = 1 + random_below(random, reach == size ? 300 : 8); left > 0;) {
        size_t at = random_below(random, reach);
        if (!bytes[at] && random_below(random, 64))
            continue;
        bytes[at] = random_below(random, 2) ? (uint8_t)random_next(random)
                                            : extremes[random_below(random, sizeof extremes)];
        left--;
    }
    g_autofree char *path = g_build_filename(guest->folder, name, NULL);
    size_t kept = random_below(random, 10) ? size : random_below(random, size);
    g_assert_true(g_file_set_contents_full(path, (char *)bytes, (gssize)kept, 0, 0644, NULL));
}

/* FUZZ_ROUNDS asks for a longer round. */
static void test_fuzz(const void *data)
{
    static const char *const names[] = {"it", "fuzzed"};
    const Guest *guest = data;
    const char *asked = g_getenv("FUZZ_ROUNDS");
    Random random = {guest->arch};
    int readable = 0;

    shell(guest, "cp crash fuzzed");
    crash(guest, "./fuzzed handled");
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        g_autofree char *path = g_build_filename(guest->folder, names[i], NULL);
        size_t size = 0;
        char *content = files_read(path, 1 << 30, &size, NULL);
        g_autoptr(GBytes) whole = g_bytes_new_take(content, size);
        for (gint64 round = asked ? g_ascii_strtoll(asked, NULL, 10) : 25; round > 0; round--) {
            g_autoptr(GError) error = NULL;
            damage(guest, names[i], whole, &random);
            g_autoptr(Evidence) evidence = try_read(guest, "fuzzed", NULL, &error);
            if (error && strstr(error->message, "reading it"))
                g_error("with %" G_GINT64_FORMAT " rounds left: %s", round, error->message);
            g_assert_true(error || frames_of(evidence, 0)->len > 0);
            readable += !error;
        }
        g_assert_true(files_write(path, content, size, NULL));
    }
    g_assert_cmpint(readable, >, 0);
}

static void test_recognise(void)
{
    Elf32_Ehdr header = {.e_ident = ELFMAG "\1\1", .e_type = ET_CORE, .e_machine = EM_ARM};
    Arch arch = ARCH_COUNT;
    g_assert_true(core_recognise(&header, CORE_HEAD_SIZE, &arch));
    g_assert_cmpint(arch, ==, ARCH_ARM32);
    g_assert_false(core_recognise(&header, CORE_HEAD_SIZE - 1, &arch));
    header.e_machine = EM_RISCV;
    g_assert_true(core_recognise(&header, CORE_HEAD_SIZE, &arch));
    g_assert_cmpint(arch, ==, ARCH_COUNT);
    header.e_type = ET_EXEC;
    g_assert_false(core_recognise(&header, CORE_HEAD_SIZE, &arch));
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        GTestDataFunc run;
    } tests[] = {
        {"fault", test_fault},
        {"hard-stacks", test_hard_stacks},
        {"kinds-of-program", test_kinds_of_program},
        {"debug-files", test_debug_files},
        {"bare-image", test_bare_image},
        {"wrong-program", test_wrong_program},
        {"compressed-and-cut", test_compressed_and_cut},
        {"fuzz", test_fuzz},
    };
    static Guest guests[ARCH_COUNT];

    support_init(&argc, &argv);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++) {
        guests[arch].arch = arch;
        for (size_t i = 0; i < G_N_ELEMENTS(tests); i++) {
            g_autofree char *path = g_strdup_printf("/cores/%s/%s", arch_name(arch), tests[i].name);
            g_test_add_data_func(path, &guests[arch], tests[i].run);
        }
    }
    g_test_add_data_func("/cores/kernel", &guests[arch_host()], test_kernel);
    g_test_add_func("/cores/recognise", test_recognise);
    return g_test_run();
}
