/* Makes a store as sixty nights of a runtime's farm would leave it.
 *
 *     store FOLDER TESTS CLUSTERS RUNS    makes FOLDER/.farm
 *     store FOLDER SECONDS                records results in it, and prints how many a second
 *
 * Bugs come and go with commits, and favour some architectures and configs. Each one's first
 * failure and its latest go through store_record(), as real ones do; the rest go straight into the
 * tables. */
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <time.h>

#include "base/files.h"
#include "base/list.h"
#include "base/random.h"
#include "controller/report/night/final.h"
#include "controller/store/runs.h"
#include "controller/store/sql_enums.h"
#include "controller/store/txn.h"

enum {
    NIGHTS = 60,
    WORKERS = 6,
    CONFIGS = 4,
    CELLS_OF_TEST = ARCH_COUNT * CONFIGS,
    RUNS_AT_A_TIME = 8,
    RUNS_PER_FAILURE = 100,
};

static const char *const configs[CONFIGS] = {"normal", "gcstress0x3", "gcstress0xc", "jitstress2"};
static const char *const areas[] = {"gc", "jit", "threads", "interop", "loader", "debugger"};
static const char *const nouns[] = {"region",  "card",  "handle", "frame", "slot",
                                    "monitor", "stub",  "heap",   "root",  "barrier",
                                    "segment", "cache", "queue"};
static const char *const verbs[] = {"mark",    "sweep",  "patch", "scan", "resize", "release",
                                    "promote", "unwind", "spill", "pin",  "flush"};
static const char *const checks[] = {"%s->owner == self", "%s != NULL", "is_aligned(%s)",
                                     "%s->count > 0", "!%s->forwarded"};

#define PICK(random, list) list[random_below(random, G_N_ELEMENTS(list))]

typedef struct {
    char *function;
    char *check; /* NULL for a crash. */
    const char *area;
    double rate;
    unsigned archs;
    int config; /* Where it is eight times likelier; or -1. */
    int introduced, worsened, fixed;
    int64_t failure; /* A stored one, to copy. */
} StoredBug;

typedef struct {
    Store *store;
    Random random;
    int tests;
    int64_t runs;
    StoredBug *bugs;
    int bug_count;
    GPtrArray **bugs_of_test;
    int night;
    Micros start; /* Of that night. */
    CommitId commit;
} Generator;

/* Where and how a run was made. */
typedef struct {
    CellId cell;
    Arch arch;
    WorkerId worker;
    bool stalls;
} RunSetting;

static void check(bool done, GError **error)
{
    if (!done)
        g_error("%s", (*error)->message);
}

static void make_bug(Generator *generator, StoredBug *bug, int number)
{
    static const unsigned arch_sets[] = {15, 15, 15, 3, 9, 1};
    Random *random = &generator->random;
    const char *noun = PICK(random, nouns);
    bug->area = PICK(random, areas);
    bug->function =
        g_strdup_printf("%s_%s_%s%s%s", bug->area, PICK(random, verbs), noun,
                        number < 100 ? "" : "_", number < 100 ? "" : PICK(random, nouns));
    bug->check = random_below(random, 3) ? g_strdup_printf(PICK(random, checks), noun) : NULL;
    bug->archs = PICK(random, arch_sets);
    bug->config = random_below(random, 2) ? -1 : 1 + (int)random_below(random, CONFIGS - 1);
    bug->introduced =
        random_below(random, 2) ? 0 : NIGHTS - 1 - (int)(NIGHTS * pow(random_unit(random), 3));
    bug->worsened = random_below(random, 6) ? NIGHTS : NIGHTS - 2 - (int)random_below(random, 12);
    bug->fixed =
        random_below(random, 4) ? NIGHTS : bug->introduced + 15 + (int)random_below(random, 40);

    /* A few are in code that many tests use. */
    int width = number % 500 == 7 ? generator->tests / 4 : 1 + (int)random_below(random, 3);
    bug->rate =
        pow(30, -random_unit(random)) * generator->tests / generator->bug_count / RUNS_PER_FAILURE;
    for (int i = 0; i < width; i++)
        g_ptr_array_add(generator->bugs_of_test[random_below(random, generator->tests)], bug);
}

static void make_cells(Generator *generator, Txn *txn)
{
    for (int test = 0; test < generator->tests; test++) {
        g_autofree char *name =
            g_strdup_printf("%s/%s-%s-%d", PICK(&generator->random, areas),
                            PICK(&generator->random, nouns), PICK(&generator->random, verbs), test);
        for (int i = 0; i < CELLS_OF_TEST; i++)
            txn_run(txn,
                    "INSERT INTO cells (test, arch, config, flavour, quarantined) VALUES (?, ?, ?, "
                    "'checked', ?)",
                    name, i % ARCH_COUNT, configs[i / ARCH_COUNT], test % 1000 == 11);
    }
    for (int i = 1; i < WORKERS; i++)
        txn_run(txn, "INSERT INTO workers (name) VALUES ('rack-' || ?)", i);
}

static void start_night(Generator *generator, Txn *txn)
{
    generator->start = clock_wall() - (NIGHTS - 1 - generator->night) * DAY - 2 * HOUR;
    Hash sha = hash_bytes(&generator->night, sizeof generator->night);
    generator->commit = txn_int(txn,
                                "INSERT INTO commits (sha, subject, time) VALUES (substr(?, 1, 40),"
                                " printf('%s: %s each %s only once', ?, ?, ?), ?) RETURNING id",
                                (const char *)sha.hex, PICK(&generator->random, areas),
                                PICK(&generator->random, verbs), PICK(&generator->random, nouns),
                                generator->start - HOUR);
    for (Arch arch = 0; arch < ARCH_COUNT; arch++)
        txn_run(txn,
                "INSERT INTO builds (commit_id, arch, flavour, finished, time) VALUES (?, ?, "
                "'checked', ?, ?)",
                generator->commit, arch, generator->start,
                (int64_t)(300 + random_below(&generator->random, 200)) * SECOND);
    txn_run(txn, "INSERT INTO nights (started, ended) VALUES (?, ?)", generator->start,
            generator->start + 2 * HOUR);
}

static Thread *make_thread(int64_t id, const char *area, const char *const *functions)
{
    Thread *thread = thread_new();
    thread->id = id;
    for (; *functions; functions++) {
        Frame *frame = frame_new();
        frame->function = g_strdup(*functions);
        frame->file = g_strdup_printf("src/%s/%s.c", area, strrchr(*functions, '_') + 1);
        frame->line = (int)(g_str_hash(*functions) % 900) + 20;
        frame->module = g_strdup("libvm.so");
        g_ptr_array_add(thread->frames, frame);
    }
    return thread;
}

static Evidence *make_evidence(const StoredBug *bug, GString *log)
{
    Evidence *evidence = evidence_new();
    Hash name = hash_bytes(&bug->rate, sizeof bug->rate);
    g_autofree char *caller = g_strdup_printf("%s_step_%.5s", bug->area, name.hex);
    Thread *failing = make_thread(
        4101, bug->area,
        (const char *const[]){bug->function, caller, "vm_run_mutator", "vm_thread_start", NULL});
    failing->signalled = true;
    g_ptr_array_add(evidence->threads, failing);
    g_ptr_array_add(evidence->threads,
                    make_thread(4102, "gc",
                                (const char *const[]){"gc_wait_safepoint", "gc_collect",
                                                      "vm_thread_start", NULL}));
    evidence->signal = bug->check ? SIGABRT : SIGSEGV;

    for (int line = 1; line <= 120; line++)
        g_string_append_printf(log, "[gc] cycle %d: %d KiB live, %d regions\n", line,
                               900 + line * 7, line % 9);
    if (bug->check) {
        const Frame *top = failing->frames->pdata[0];
        Finding *finding = finding_new();
        finding->format = g_strdup("glibc-assert");
        finding->asserted = true;
        finding->message = g_strdup(bug->check);
        finding->function = g_strdup(top->function);
        finding->file = g_strdup(top->file);
        finding->line = top->line;
        finding->log_line = 121;
        g_ptr_array_add(evidence->findings, finding);
        g_string_append_printf(log, "vm: %s:%d: %s: Assertion `%s' failed.\n", top->file, top->line,
                               top->function, bug->check);
    }
    return evidence;
}

/* Records a pass, or with BUG a failure, as the farm does. */
static void record(Generator *generator, const RunSetting *setting, const StoredBug *bug,
                   Micros finished)
{
    g_autoptr(GError) error = NULL;
    g_autoptr(GBytes) plan = setting->stalls ? g_bytes_new("", 0) : NULL;
    RunSpec spec = {
        .seed = random_below(&generator->random, 1U << 31), .timeout = MINUTE, .stalls = plan};
    g_autoptr(RunReport) report = run_report_new();
    report->result.wall = report->result.cpu = SECOND;
    if (bug) {
        g_autoptr(GString) log = g_string_new(NULL);
        report->result.outcome = bug->check ? OUTCOME_ASSERT : OUTCOME_CRASH;
        report->result.reason = g_strdup(bug->check ? "killed by SIGABRT" : "killed by SIGSEGV");
        run_report_add_failure(report, NULL, make_evidence(bug, log));
        int fd = bug - generator->bugs < 100 ? memfd_create("log", MFD_CLOEXEC) : -1;
        if (fd >= 0 && files_write_all(fd, log->str, log->len))
            run_report_add_artifact(report, ARTIFACT_LOG, "output.log", fd);
    }
    RunRecord run = {.cell = setting->cell,
                     .arch = setting->arch,
                     .commit = generator->commit,
                     .worker = setting->worker,
                     .finished = finished,
                     .spec = &spec,
                     .report = report};
    check(store_record(generator->store, &run, NULL, NULL, &error), &error);
}

static void copy_run(Generator *generator, Txn *txn, const RunSetting *setting,
                     const StoredBug *bug, Micros finished)
{
    RunId run = txn_int(
        txn,
        "INSERT INTO runs (cell_id, commit_id, worker_id, engine, purpose, stalls, warm,"
        " finished, seed, outcome, wall, cpu) VALUES (?, ?, ?, ?, " SQL_PURPOSE_SEARCH
        ", ?, 0, ?, 1, ?, ?8, "
        "?8) RETURNING id",
        setting->cell, generator->commit, setting->worker, ENGINE_NATIVE, setting->stalls, finished,
        !bug         ? OUTCOME_PASS
        : bug->check ? OUTCOME_ASSERT
                     : OUTCOME_CRASH,
        SECOND);
    if (!bug)
        return;
    txn_run(txn,
            "INSERT INTO failures (run_id, signature_id, cluster_id, evidence_id)"
            " SELECT ?, signature_id, cluster_id, evidence_id FROM failures WHERE id = ?",
            run, bug->failure);
    txn_run(
        txn,
        "UPDATE clusters SET count = count + 1, archs = archs | ?, last_seen = max(last_seen, ?)"
        " WHERE id = (SELECT cluster_id FROM failures WHERE id = ?)",
        1 << setting->arch, finished, bug->failure);
}

static StoredBug *draw_bug(Generator *generator, const RunSetting *setting)
{
    int config = (int)((setting->cell - 1) % CELLS_OF_TEST / ARCH_COUNT);
    each_in (StoredBug, bug, generator->bugs_of_test[(setting->cell - 1) / CELLS_OF_TEST]) {
        double rate = bug->rate * (config == bug->config ? 8 : 1) * (setting->stalls ? 4 : 1) *
                      (generator->night >= bug->worsened ? 6 : 1);
        if (generator->night >= bug->introduced && generator->night < bug->fixed &&
            bug->archs & 1 << setting->arch && random_unit(&generator->random) < rate)
            return bug;
    }
    return NULL;
}

static void run_cell(Generator *generator, Txn *txn, const RunSetting *setting, int64_t runs)
{
    Micros finished = generator->start + (Micros)random_below(&generator->random, 2 * HOUR);
    bool last_night = generator->night == NIGHTS - 1;
    int64_t passed = 0;
    int64_t failed = 0;
    while (runs--) {
        StoredBug *bug = draw_bug(generator, setting);
        if (bug && (!bug->failure || (last_night && bug - generator->bugs < 100))) {
            record(generator, setting, bug, finished);
            bug->failure = txn_int(txn, "SELECT max(id) FROM failures");
            continue;
        }
        *(bug ? &failed : &passed) += 1;
        if (bug || last_night) /* Older passes would have been deleted. */
            copy_run(generator, txn, setting, bug, finished);
    }
    txn_run(txn,
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?, 0, ?, 0, ?, ?, 0, 0, ?9, ?9)"
            " ON CONFLICT DO UPDATE SET passed = passed + ?7, failed = failed + ?8",
            setting->cell, finished / DAY, generator->commit, setting->worker, ENGINE_NATIVE,
            setting->stalls, passed, failed, (passed + failed) * SECOND);
}

static RunSetting draw_setting(Generator *generator, CellId cell)
{
    return (RunSetting){cell, (Arch)((cell - 1) % ARCH_COUNT),
                        1 + (WorkerId)random_below(&generator->random, WORKERS),
                        random_below(&generator->random, 5) == 0};
}

static void run_night(Generator *generator, Txn *txn)
{
    int64_t cells = (int64_t)generator->tests * CELLS_OF_TEST;
    double each = (double)generator->runs / NIGHTS / (double)cells;
    double batch = fmax(each, RUNS_AT_A_TIME);
    start_night(generator, txn);
    for (CellId cell = 1; cell <= cells; cell++) {
        if (random_unit(&generator->random) < each / batch) {
            RunSetting setting = draw_setting(generator, cell);
            run_cell(generator, txn, &setting,
                     1 + (int64_t)random_below(&generator->random, (uint64_t)(2 * batch - 1)));
        }
    }
}

static void make_store(Generator *generator)
{
    g_autoptr(GError) error = NULL;
    for (generator->night = 0; generator->night < NIGHTS; generator->night++) {
        Txn *txn = txn_write(generator->store);
        if (generator->night == 0)
            make_cells(generator, txn);
        run_night(generator, txn);
        check(txn_end(txn, &error), &error);
    }
    Txn *txn = txn_write(generator->store);
    txn_script(
        txn,
        "REPLACE INTO totals SELECT 0, sum(passed), sum(failed), 0, 0, sum(cpu) FROM counts;"
        "UPDATE clusters SET state = 'known', ticket = 'https://bugs.example.org/' || (4000 + id)"
        " WHERE id % 5 = 2");
    txn_run(txn, "UPDATE cells SET planned = ?", generator->start);
    txn_run(
        txn,
        "REPLACE INTO cell_history (cell_id, runs, passed, hangs, wall, longest_pass, peak_memory,"
        " last_run, commit_id, spent) SELECT cell_id, count(*), sum(outcome = " SQL_OUTCOME_PASS
        "), 0, sum(wall), "
        "max(wall),"
        " 0, max(finished), ?, sum(wall) FROM runs GROUP BY cell_id",
        generator->commit);
    night_finish(generator->store, NIGHTS, false, NULL);
    check(txn_end(txn, &error), &error);
}

/* Every result is for another cell than the last, which is the worst case for the rollups. */
static void record_for(Generator *generator, Micros time)
{
    g_autoptr(GError) error = NULL;
    Txn *txn = txn_read(generator->store);
    int64_t cells = txn_int(txn, "SELECT max(id) FROM cells");
    generator->commit = txn_int(txn, "SELECT max(id) FROM commits");
    check(txn_end(txn, &error), &error);

    int64_t count = 0;
    for (Micros end = clock_now() + time; clock_now() < end;) {
        for (int i = 0; i < 1000; i++, count++) {
            RunSetting setting =
                draw_setting(generator, 1 + (CellId)random_below(&generator->random, cells));
            record(generator, &setting,
                   i % RUNS_PER_FAILURE ? NULL : &generator->bugs[100 + i / RUNS_PER_FAILURE],
                   clock_wall());
        }
        check(store_flush(generator->store, &error), &error);
    }
    printf("%.0f results for each second of processor time\n",
           (double)count * CLOCKS_PER_SEC / (double)clock());
}

int main(int argc, char **argv)
{
    if (argc != 3 && argc != 5) {
        fprintf(stderr, "usage: store FOLDER TESTS CLUSTERS RUNS, or store FOLDER SECONDS\n");
        return 2;
    }
    g_autoptr(GError) error = NULL;
    g_autofree char *state = g_build_filename(argv[1], ".farm", NULL);
    g_autoptr(Store) store = store_open(state, STORE_CREATE, &error);
    check(store, &error);

    Generator generator = {.store = store, .random = {6}, .tests = 200, .bug_count = 200};
    if (argc == 5) {
        generator.tests = (int)strtol(argv[2], NULL, 10);
        generator.bug_count = (int)strtol(argv[3], NULL, 10);
        generator.runs = strtoll(argv[4], NULL, 10);
    }
    generator.bugs = g_new0(StoredBug, generator.bug_count);
    generator.bugs_of_test = g_new(GPtrArray *, generator.tests);
    for (int i = 0; i < generator.tests; i++)
        generator.bugs_of_test[i] = g_ptr_array_new();
    for (int i = 0; i < generator.bug_count; i++)
        make_bug(&generator, &generator.bugs[i], i);

    if (argc == 5)
        make_store(&generator);
    else
        record_for(&generator, strtol(argv[2], NULL, 10) * SECOND);
    return 0;
}
