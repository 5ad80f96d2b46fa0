/* Warm starts cannot be told from cold ones. */
#include "images/data/qemu/warm.h"
#include "base/files.h"
#include "base/units.h"
#include "tests/support/runner_fixture.h"
#include "tests/support/support.h"
#include "workers/engine/translation_cache.h"

enum {
    FIRST_WARM_RUN = 2 /* Counting from 0. A block is kept once two runs have needed it. */
};

static char *field(const char *log, const char *name)
{
    const char *start = strstr(log, name);
    g_assert_nonnull(start);
    return g_strndup(start, strcspn(start, "\n"));
}

static void test_each_run_is_its_own(const void *data)
{
    const uint64_t seeds[] = {1, 2147483647, 22, 333, 0};
    const char *const differing[] = {"pid=", "tid=", "random="};
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(GPOINTER_TO_INT(data), "@ identity {seed}-{seed_hex}");
    g_autoptr(GHashTable) seen = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autofree char *cold_ending = NULL;

    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, seeds[i]);
        fixture_assert(report, OUTCOME_WRONG_EXIT, "exit status 1");
        g_assert_cmpint(report->result.warm, ==, i >= FIRST_WARM_RUN);

        g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
        unsigned seed = (unsigned)seeds[i];
        g_autofree char *start = g_strdup_printf("arg=%u-%x\nenv=s%us\n", seed, seed, seed);
        g_assert_true(g_str_has_prefix(log, start));
        g_assert_nonnull(strstr(log, "fresh=0,-1,3,0\n"));
        for (size_t f = 0; f < G_N_ELEMENTS(differing); f++)
            g_assert_true(g_hash_table_add(seen, field(log, differing[f])));

        /* Its mappings, by path, and its capabilities. */
        const char *ending = strchr(strstr(log, "tid="), '\n');
        cold_ending = cold_ending ? cold_ending : g_strdup(ending);
        g_assert_cmpstr(ending, ==, cold_ending);
    }
}

static void check_evidence(const char *command, Outcome outcome, const char *function)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_AARCH64, command);
    for (int i = 0; i < 3; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, outcome, NULL);
        g_assert_cmpint(report->result.warm, ==, i >= FIRST_WARM_RUN);
        g_assert_nonnull(fixture_thread_in(report, function));
        g_assert_cmpuint(((RunFailure *)report->failures->pdata[0])->evidence->threads->len, ==, 2);
    }
}

static void test_evidence(void)
{
    check_evidence("@ crash", OUTCOME_CRASH, "fault_here");
    check_evidence("@ deadlock", OUTCOME_HANG, "wait_here");
}

/* The bytes of blocks that the run has had to translate, which SCRIPT must end by printing. */
static int64_t translated(Runner *runner, Arch arch, const char *script, uint64_t seed)
{
    g_autofree char *command =
        g_strdup_printf("sh -ec '%s; od -An -tu8 -N8 /.farm-kit/blocks; exit 5'", script);
    g_autoptr(Job) job = fixture_job(arch, command);
    g_autoptr(RunReport) report = fixture_run_warm(runner, job, seed);
    fixture_assert(report, OUTCOME_WRONG_EXIT, "exit status 5");
    g_autofree char *log = fixture_artifact(report, ARTIFACT_LOG);
    return g_ascii_strtoll(log, NULL, 10);
}

/* Other tests, other runners and programs behind a script all find their code translated. */
static void test_translations_are_shared(const void *data)
{
    const Arch arch = GPOINTER_TO_INT(data);
    g_autofree char *scratch = support_folder();
    g_autoptr(TranslationSet) set = translation_set_new(scratch);
    int64_t bytes[FIRST_WARM_RUN + 1];

    for (int i = 0; i <= FIRST_WARM_RUN; i++) {
        g_autofree char *own = g_strdup_printf("%s/%d", scratch, i);
        g_autoptr(Runner) runner = runner_new_sharing(own, set);
        g_autofree char *script = g_strdup_printf("env -i \"$CONDUCT\" pass %d >/dev/null", i);
        bytes[i] = translated(runner, arch, script, 7);
    }
    g_assert_cmpint(bytes[FIRST_WARM_RUN], <, bytes[0] / 20);
}

/* The program checks what its code computes. That code is in the cache in several versions, at the
 * same place in its page, and is rewritten while it runs. */
static void test_no_stale_code(const void *data)
{
    const Arch arch = GPOINTER_TO_INT(data);
    g_autofree char *source = support_source("tests/programs/rewrite.c");
    g_free(support_shell(fixture_folder(), "%s-gcc -O1 -pthread '%s' -o rewrite",
                         arch_info(arch)->triple, source));
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(arch, "./rewrite {seed}");
    const uint64_t seeds[] = {1, 1, 1, 2, 2, 1, 3};

    for (size_t i = 0; i < G_N_ELEMENTS(seeds); i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, seeds[i]);
        fixture_assert(report, OUTCOME_PASS, NULL);
        g_assert_cmpint(report->result.warm, ==, i >= FIRST_WARM_RUN);
    }
}

static void test_runs_cannot_spoil_later_ones(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    for (int i = 0; i <= FIRST_WARM_RUN; i++)
        translated(runner, ARCH_X86_64, "true", 7);

    g_autoptr(Job) careless =
        fixture_job(ARCH_X86_64,
                    "sh -c 'for file in /.farm-kit/translations/*; do echo >>$file && exit 1; done;"
                    " head -c 99999 /dev/urandom 1<>/.farm-kit/blocks'");
    g_autoptr(RunReport) report = fixture_run_warm(runner, careless, 7);
    fixture_assert(report, OUTCOME_PASS, NULL);
    g_assert_cmpint(translated(runner, ARCH_X86_64, "true", 7), <, 10 * KIB);
}

/* Each is a command that damages the files in the cache's folder. */
static const char *const damages[] = {
    "tr '\\213' '\\211' <code-0 >new; cat new >code-0; rm new",
    "truncate -s 4096 code-0",
    "truncate -s 4096 index",
    "head -c 8 index >new; tail -c +9 index | tr '\\0' '\\377' >>new; mv new index",
    "rm code-0",
};

static void test_damaged_cache_only_costs_time(void)
{
    g_autofree char *scratch = support_folder();
    g_autoptr(Runner) runner = runner_new(scratch);
    g_autofree char *cache = g_build_filename(scratch, TRANSLATIONS_FOLDER, "0", NULL);
    g_autofree char *copy = support_folder();
    for (int i = 0; i <= FIRST_WARM_RUN; i++)
        translated(runner, ARCH_AARCH64, "true", 7);
    g_free(support_shell(cache, "cp * '%s'", copy));

    for (size_t i = 0; i < G_N_ELEMENTS(damages); i++) {
        g_free(support_shell(cache, "cp '%s'/* .; %s", copy, damages[i]));
        g_autoptr(Job) job = fixture_job(ARCH_AARCH64, "sh -c 'od /dev/null'");
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, OUTCOME_PASS, NULL);
        g_assert_true(report->result.warm); /* A failure would have been repeated cold. */
    }
}

static void test_cache_is_bounded(void)
{
    enum {
        LIMIT = 64 * 1024
    };
    g_autofree char *folder = support_folder();
    g_autoptr(TranslationCache) cache = translation_cache_new(folder, LIMIT);
    g_autoptr(GString) blocks = g_string_new(NULL);
    int times_emptied = 0;

    for (uint32_t round = 0; round < 100; round++) {
        union {
            CachedBlock block;
            char room[2048];
        } next = {{.key.flags = round, .byte_count = BLOCK_PREFIX, .code_size = 1000}};
        g_string_append_len(blocks, next.room, (gssize)cached_block_size(&next.block));
        bool emptied = false;
        g_assert_true(translation_cache_add(cache, blocks, &emptied, NULL));
        times_emptied += emptied;
        g_assert_cmpint(files_disk_use(folder), <=, LIMIT + 16 * KIB);
    }
    g_assert_cmpint(times_emptied, >, 0);
}

static void test_failure_only_when_warm_is_ours(void)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(Job) job = fixture_job(ARCH_ARM32, "@ fail_when_warm");
    for (int i = 0; i < 4; i++) {
        g_autoptr(RunReport) report = fixture_run_warm(runner, job, 7);
        fixture_assert(report, OUTCOME_PASS, NULL);
        g_assert_false(report->result.warm);
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    fixture_add_for_each_arch("/warm/own", test_each_run_is_its_own);
    g_test_add_func("/warm/evidence", test_evidence);
    fixture_add_for_each_arch("/warm/shared", test_translations_are_shared);
    fixture_add_for_each_arch("/warm/no-stale-code", test_no_stale_code);
    g_test_add_func("/warm/careless-run", test_runs_cannot_spoil_later_ones);
    g_test_add_func("/warm/damaged", test_damaged_cache_only_costs_time);
    g_test_add_func("/warm/bounded", test_cache_is_bounded);
    g_test_add_func("/warm/only-when-warm", test_failure_only_when_warm_is_ours);
    return g_test_run();
}
