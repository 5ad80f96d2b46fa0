/* Writes runs. Passes, which are nearly all of them, are written in batches; anything else at once.
 */
#include "base/error.h"
#include "base/list.h"
#include "base/log.h"
#include "controller/model/cell_stats.h"
#include "controller/store/cluster_rows.h"
#include "controller/store/clustering.h"
#include "controller/store/private.h"
#include "controller/store/runs.h"
#include "controller/store/txn.h"

/* Each cluster keeps its first cores on each architecture, and then one now and again. */
enum {
    FIRST_CORES = 2
};
static const Micros core_refresh = HOUR;
static const Micros core_delivery = MINUTE;

/* The key of `counts`. Every member is as wide as the others, so that it has no padding. */
typedef struct {
    int64_t cell, day, commit, worker, engine, purpose, stalls, warm;
} CountKey;

typedef struct {
    CountKey key;
    Micros finished;
    int64_t seed;
    Outcome outcome;
    Micros wall;
    Micros own_time; /* Without the time in stalls. */
    Micros cpu;
    int64_t peak_memory;
    GPtrArray *cases;
} PendingRun;

typedef struct {
    CountKey key;
    int64_t passed, failed, skipped, infra, hangs;
    Micros wall, cpu, longest_pass, last_run;
    int64_t peak_memory;
} CountSum;

static PendingRun *run_new(const RunRecord *record)
{
    const RunSpec *spec = record->spec;
    const RunResult *result = &record->report->result;
    PendingRun *run = g_new(PendingRun, 1);

    *run = (PendingRun){
        .key = {record->cell, record->finished / DAY, record->commit, record->worker,
                spec->job ? spec->job->engine : ENGINE_NATIVE, spec->purpose, spec->stalls != NULL,
                result->warm},
        .finished = record->finished,
        .seed = (int64_t)spec->seed,
        .outcome = result->outcome,
        .wall = result->wall,
        .own_time = result->wall - result->stalled,
        .cpu = result->cpu,
        .peak_memory = result->peak_memory,
        .cases = result->cases ? g_ptr_array_ref(result->cases) : NULL,
    };
    return run;
}

static void run_free(PendingRun *run)
{
    g_clear_pointer(&run->cases, g_ptr_array_unref);
    g_free(run);
}
G_DEFINE_AUTOPTR_CLEANUP_FUNC(PendingRun, run_free)

static void sum_add(CountSum *sum, const PendingRun *run)
{
    sum->key = run->key;
    sum->cpu += run->cpu;
    if (run->outcome == OUTCOME_SCOUTED) /* It takes time, but is no run. */
        return;
    sum->passed += run->outcome == OUTCOME_PASS;
    sum->failed += outcome_is_failure(run->outcome);
    sum->skipped += run->outcome == OUTCOME_SKIP;
    sum->infra += run->outcome == OUTCOME_INFRA;
    sum->hangs += run->outcome == OUTCOME_HANG;
    sum->wall += run->wall;
    sum->last_run = MAX(sum->last_run, run->finished);
    sum->peak_memory = MAX(sum->peak_memory, run->peak_memory);
    if (run->outcome == OUTCOME_PASS && !run->key.stalls)
        sum->longest_pass = MAX(sum->longest_pass, run->own_time);
}

/* UNTESTED is why the last of these runs tested nothing, or NULL. */
static void write_sum(Txn *txn, const CountSum *sum, const char *untested)
{
    const CountKey *key = &sum->key;
    int64_t runs = sum->passed + sum->failed + sum->skipped + sum->infra;

    txn_run(txn,
            "INSERT INTO counts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
            " ON CONFLICT DO UPDATE SET passed = passed + ?9, failed = failed + ?10,"
            " skipped = skipped + ?11, infra = infra + ?12, wall = wall + ?13, cpu = cpu + ?14",
            key->cell, key->day, key->commit, key->worker, key->engine, key->purpose, key->stalls,
            key->warm, sum->passed, sum->failed, sum->skipped, sum->infra, sum->wall, sum->cpu);
    txn_run(txn,
            "INSERT INTO totals VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
            " passed = passed + ?2, failed = failed + ?3, skipped = skipped + ?4,"
            " infra = infra + ?5, cpu = cpu + ?6",
            key->purpose, sum->passed, sum->failed, sum->skipped, sum->infra, sum->cpu);
    if (key->purpose != PURPOSE_SEARCH || !runs)
        return;

    txn_run(txn, "UPDATE cells SET untested = ?2 WHERE id = ?1 AND untested IS NOT ?2", key->cell,
            untested);
    txn_run(txn,
            "INSERT INTO cell_history VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?5, 0)"
            " ON CONFLICT DO UPDATE SET runs = runs + ?2, passed = passed + ?3, hangs = hangs + ?4,"
            " wall = wall + ?5, longest_pass = max(longest_pass, ?6),"
            " peak_memory = max(peak_memory, ?7), last_run = max(last_run, ?8), commit_id = ?9,"
            " spent = iif(commit_id = ?9, spent, CAST(spent * ?10 AS INTEGER)) + ?5",
            key->cell, runs, sum->passed, sum->hangs, sum->wall, sum->longest_pass,
            sum->peak_memory, sum->last_run, key->commit, TIME_CARRY_OVER);
}

static RunId write_run(Txn *txn, const PendingRun *run)
{
    const CountKey *key = &run->key;

    if (run->cases && key->purpose == PURPOSE_SEARCH) {
        each_in (const CaseResult, each, run->cases) {
            txn_run(txn,
                    "INSERT INTO cases VALUES (?, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET"
                    " passed = passed + ?3, failed = failed + ?4, untested = untested + ?5",
                    key->cell, each->name, each->outcome == OUTCOME_PASS,
                    outcome_is_failure(each->outcome), !outcome_tested(each->outcome));
        }
    }
    txn_run(txn,
            "INSERT INTO runs (cell_id, commit_id, worker_id, engine, purpose, stalls, warm,"
            " finished, seed, outcome, wall, cpu) VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)",
            key->cell, key->commit, key->worker, key->engine, key->purpose, key->stalls, key->warm,
            run->finished, run->seed, run->outcome, run->wall, run->cpu);
    return sqlite3_last_insert_rowid(txn->connection->db);
}

static int by_key(const void *a, const void *b)
{
    return memcmp(&(*(const PendingRun *const *)a)->key, &(*(const PendingRun *const *)b)->key,
                  sizeof(CountKey));
}

static void write_passes(Txn *txn, GPtrArray *passes)
{
    each_in (const PendingRun, run, passes)
        if (run->outcome != OUTCOME_SCOUTED)
            write_run(txn, run);

    CountSum sum = {0};
    g_ptr_array_sort(passes, by_key);
    for (guint i = 0; i < passes->len; i++) {
        sum_add(&sum, passes->pdata[i]);
        if (i + 1 == passes->len || by_key(&passes->pdata[i], &passes->pdata[i + 1]) != 0) {
            write_sum(txn, &sum, NULL);
            sum = (CountSum){0};
        }
    }
}

/* Takes PASS. */
static void add_waiting(Store *store, PendingRun *pass)
{
    g_mutex_lock(&store->waiting_lock);
    if (!store->waiting)
        store->waiting = list_new(run_free);
    g_ptr_array_add(store->waiting, pass);
    store->flush = store_flush;
    g_mutex_unlock(&store->waiting_lock);
}

bool store_flush(Store *store, GError **error)
{
    /* The lock is taken first, so that this cannot return while another thread's flush has taken
     * the passes but not yet written them. */
    G_GNUC_UNUSED g_autoptr(GRecMutexLocker) turn = g_rec_mutex_locker_new(&store->connection.lock);
    g_mutex_lock(&store->waiting_lock);
    g_autoptr(GPtrArray) passes = g_steal_pointer(&store->waiting);
    g_mutex_unlock(&store->waiting_lock);
    if (!passes)
        return true;

    Txn *txn = txn_write(store);
    write_passes(txn, passes);
    if (txn_end(txn, error))
        return true;
    while (passes->len)
        add_waiting(store, g_ptr_array_steal_index(passes, passes->len - 1));
    return false;
}

static int64_t write_job(Txn *txn, const Job *job)
{
    const char *key = job->key.hex;
    int64_t id = txn_int(txn, "SELECT id FROM jobs WHERE key = ?", key);
    if (id)
        return id;
    g_autoptr(json_t) json = job_to_json(job);
    g_autofree char *text = json_to_text(json);
    return txn_int(txn, "INSERT INTO jobs (key, json) VALUES (?, ?) RETURNING id", key, text);
}

typedef struct {
    Micros since;
    int count;
} CoreRequests;

/* Cores take a while to arrive, and a failure that every slot meets at once must not have them all
 * sent. */
static bool may_ask_for_core(Txn *txn, ClusterId cluster, Arch arch)
{
    GHashTable *all = txn_cache(txn, "cores asked for");
    if (!all) {
        all = g_hash_table_new_full(NULL, NULL, NULL, g_free);
        txn_set_cache(txn, "cores asked for", all, (GDestroyNotify)g_hash_table_unref);
    }
    void *key = GSIZE_TO_POINTER(cluster * ARCH_COUNT + arch);
    CoreRequests *asked = g_hash_table_lookup(all, key);
    if (!asked || clock_now() - asked->since > core_delivery) {
        g_hash_table_insert(all, key, asked = g_new(CoreRequests, 1));
        *asked = (CoreRequests){.since = clock_now()};
    }
    return asked->count++ < FIRST_CORES;
}

static Keep worth_keeping(Txn *txn, const RunRecord *record, const RunFailure *failure,
                          ClusterId cluster)
{
    Rows *cores = txn_rows(txn,
                           "SELECT count(*), max(finished) FROM kept_cores"
                           " JOIN runs ON runs.id = run_id WHERE cluster_id = ? AND arch = ?",
                           cluster, record->arch);
    bool wanted = false;
    while (rows_next(cores))
        wanted = rows_int(cores, 0) < FIRST_CORES ||
                 ABS(record->finished - rows_int(cores, 1)) > core_refresh;
    if (wanted && failure->evidence->threads->len)
        wanted = may_ask_for_core(txn, cluster, record->arch);
    return wanted ? KEEP_ALL : KEEP_LOGS;
}

static ClusterId write_failure(Txn *txn, const RunRecord *record, RunId run,
                               const RunFailure *failure)
{
    Evidence evidence = *failure->evidence;
    if (!evidence.test)
        evidence.test = failure->case_name ? failure->case_name : (char *)record->test;
    if (evidence.suite && record->spec->job)
        evidence.suite = (char *)record->test;

    Purpose purpose = record->spec->purpose;
    Placement placement = clustering_place(
        txn, &(NewFailure){.evidence = &evidence,
                           .outcome = record->report->result.outcome,
                           .arch = record->arch,
                           .time = record->finished,
                           .counted = purpose == PURPOSE_SEARCH || purpose == PURPOSE_REPRO});
    txn_run(txn,
            "INSERT INTO failures (run_id, signature_id, cluster_id, case_name, evidence_id)"
            " VALUES (?, ?, ?, ?, ?)",
            run, placement.signature, placement.cluster, failure->case_name,
            cluster_save_evidence(txn, &evidence));
    return placement.cluster;
}

static void write_not_passed(Txn *txn, const RunRecord *record, const PendingRun *run,
                             Recorded *recorded)
{
    const RunSpec *spec = record->spec;
    const RunResult *result = &record->report->result;
    const char *untested = outcome_tested(run->outcome) ? NULL : result->reason ?: "no reason given";

    /* One log is enough to show why a cell tests nothing. */
    if (untested &&
        txn_int(txn, "SELECT untested IS NOT ? FROM cells WHERE id = ?", untested, record->cell))
        recorded->keep = KEEP_LOGS;

    CountSum sum = {0};
    sum_add(&sum, run);
    write_sum(txn, &sum, untested);
    recorded->run = write_run(txn, run);
    txn_run(txn, "UPDATE runs SET reason = ?, timeout = ?, job_id = nullif(?, 0) WHERE id = ?",
            result->reason, spec->timeout, spec->job ? write_job(txn, spec->job) : 0,
            recorded->run);
    if (spec->stalls && !untested)
        txn_run(txn, "INSERT INTO run_stalls VALUES (?, ?, ?)", recorded->run, spec->stalls,
                result->trace);

    each_in (const RunFailure, failure, record->report->failures) {
        ClusterId cluster = write_failure(txn, record, recorded->run, failure);
        Keep keep = worth_keeping(txn, record, failure, cluster);
        recorded->keep = MAX(recorded->keep, keep);
        if (recorded->clusters)
            g_array_append_val(recorded->clusters, cluster);
    }
}

bool store_record_facts(Store *store, const RunRecord *record, Recorded *recorded, GError **error)
{
    g_autoptr(PendingRun) run = run_new(record);
    if (run->outcome == OUTCOME_PASS || run->outcome == OUTCOME_SCOUTED) {
        add_waiting(store, g_steal_pointer(&run));
        return true;
    }
    guint before = recorded->clusters ? recorded->clusters->len : 0;
    Txn *txn = txn_write(store);
    write_not_passed(txn, record, run, recorded);
    if (txn_end(txn, error))
        return true;
    if (recorded->clusters)
        g_array_set_size(recorded->clusters, before);
    return false;
}

bool store_record_passes(Store *store, const GPtrArray *passes, GError **error)
{
    g_autoptr(GPtrArray) runs = list_new(run_free);
    each_in (const RunRecord, record, passes)
        g_ptr_array_add(runs, run_new(record));

    Txn *txn = txn_write(store);
    write_passes(txn, runs);
    return txn_end(txn, error);
}

bool store_job(Store *store, const Job *job, GError **error)
{
    Txn *txn = txn_write(store);
    txn_run(txn, "UPDATE jobs SET offered = ? WHERE id = ?", clock_wall(), write_job(txn, job));
    return txn_end(txn, error);
}

/* The run is counted by now, so a file that is lost must not make the caller record it again. */
static void keep_files(Store *store, const RunRecord *record, const Recorded *recorded,
                       Cancel *cancel)
{
    g_autoptr(GError) lost = NULL;
    if (!store_keep_artifacts(store, recorded->run, record->report, recorded->keep, cancel, &lost))
        log_notice("Not all files of run %" G_GINT64_FORMAT " were kept: %s", recorded->run,
                   lost->message);
}

bool store_record(Store *store, const RunRecord *record, GArray *clusters, Cancel *wait_for_room,
                  GError **error)
{
    Recorded recorded = {.clusters = clusters};
    g_autoptr(GError) cause = NULL;

    while (!store_record_facts(store, record, &recorded, &cause)) {
        if (!wait_for_room || !error_is(cause, ERROR_NO_SPACE)) {
            g_propagate_error(error, g_steal_pointer(&cause));
            return false;
        }
        g_clear_error(&cause);
        if (!cancel_sleep(wait_for_room, SECOND))
            return error_cancelled(error);
    }
    keep_files(store, record, &recorded, wait_for_room);
    return true;
}
