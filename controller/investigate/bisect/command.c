/* Bisects with a user's command, as `git bisect run` does, but in copies of the checkout. */
#include "controller/investigate/bisect/bisect.h"

#include <signal.h>

#include "base/cache.h"
#include "base/files.h"
#include "base/paths.h"
#include "base/process.h"
#include "base/text.h"
#include "jobs/git/checkout.h"
#include "jobs/git/command.h"
#include "jobs/project/build_spec.h"

enum {
    STATUS_SKIP = 125,
    STATUS_NOT_FOUND = 127,
    RUNS_TO_REPRODUCE = 1000,
    MAX_INCONCLUSIVE = 3,
};

typedef struct CommandProber CommandProber;

/* A copy of the checkout, and the thread that runs the command in it. */
typedef struct {
    CommandProber *prober;
    char *folder;
    char *sha;         /* The commit that is checked out. */
    bool just_updated; /* Nothing has run on this commit yet, so the next run may build. */
    GError *error;
} WorkTree;

struct CommandProber {
    Prober prober;
    const BisectCommand *command;
    Repo *repo;
    char *top; /* Of the user's checkout. */
    GStrv words;
    WorkTree *trees;
    GHashTable *visited;
    int point; /* The one that is checked out. */
    const BisectGraph *graph;

    GMutex lock; /* Guards the members below. */
    const TrialSpec *limits;
    Tally *tally;
    Cancel *cancel;
    int64_t started;
    Micros deadline;
    RunningMean checkout, first_run, run;
};

static void estimate_costs(Prober *base, BisectGraph *graph)
{
    const CommandProber *prober = (CommandProber *)base;
    double run = running_mean_or(&prober->run, running_mean_or(&prober->first_run, 1));
    double switch_cost = running_mean_or(&prober->checkout, 1) +
                         MAX(running_mean_or(&prober->first_run, 1) - run, 0);
    for (int i = 0; i < graph->count; i++)
        graph->points[i].cost = i == prober->point ? 0 : switch_cost;
    graph->run_cost = run / prober->command->jobs;
    graph->min_runs = prober->command->jobs;
}

static bool copy_in(const CommandProber *prober, const WorkTree *tree, const char *relative,
                    GError **error)
{
    g_autofree char *from = g_build_filename(prober->top, relative, NULL);
    g_autofree char *to = g_build_filename(tree->folder, relative, NULL);
    g_autofree char *folder = g_path_get_dirname(to);
    return !g_file_test(from, G_FILE_TEST_IS_REGULAR) || g_file_test(to, G_FILE_TEST_EXISTS) ||
           (files_make_folder(folder, error) && files_copy(from, to, error));
}

/* Under `git bisect` the user's untracked files would be there, the test script among them. Ignored
 * ones are mostly stale build outputs, so of those only the program itself is taken. */
static bool copy_untracked(const CommandProber *prober, const WorkTree *tree, GError **error)
{
    g_autofree char *program =
        g_canonicalize_filename(prober->command->words[0], prober->command->folder);
    g_auto(GStrv) files = repo_untracked(prober->top, program, error);
    for (char **file = files; file && *file; file++)
        if (!copy_in(prober, tree, *file, error))
            return false;
    return files != NULL;
}

static bool prepare(Prober *base, const ProbeTarget *probe, PrepareResult *prepared, Cancel *cancel,
                    GError **error)
{
    CommandProber *prober = (CommandProber *)base;
    const char *sha = probe->commits[0];
    prober->point = probe->point;
    prepared->built = g_hash_table_add(prober->visited, g_strdup(sha));
    for (WorkTree *tree = prober->trees; tree < prober->trees + prober->command->jobs; tree++) {
        if (g_strcmp0(tree->sha, sha) == 0)
            continue;
        Micros started = clock_now();
        g_autoptr(GError) cause = NULL;
        CheckoutSpec spec = {
            .folder = tree->folder, .sha = sha, .keep_untracked = true, .submodules = true};
        g_clear_pointer(&tree->sha, g_free);
        if (!checkout_update(prober->repo, &spec, cancel, &cause)) {
            prepared->problem = g_strdup(cause->message);
            return error_is(cause, ERROR_NOT_FOUND) ||
                   error_set(error, cause->code, "%s", cause->message);
        }
        if (!copy_untracked(prober, tree, error))
            return false;
        tree->sha = g_strdup(sha);
        tree->just_updated = true;
        running_mean_add(&prober->checkout, clock_now() - started, tree == prober->trees);
    }
    return true;
}

static bool is_crash(int status)
{
    static const int signals[] = {SIGILL, SIGTRAP, SIGABRT, SIGBUS,
                                  SIGFPE, SIGSEGV, SIGSYS,  SIGALRM};
    for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
        if (status == 128 + signals[i])
            return true;
    return false;
}

/* Unlike `git bisect run`, this counts a crash as a hit, and a missing command as a skip. */
static bool count_result(CommandProber *prober, const ProcessResult *result, GError **error)
{
    int status = result->timed_out ? 1 : result->status;
    bool missing = status > STATUS_SKIP && status <= STATUS_NOT_FOUND;
    g_autofree char *message = text_one_line(g_strstrip(result->errors->str), 300);
    if (missing && prober->point == prober->graph->failing_end)
        return error_usage(error,
                           "%s ended with status %d, which means that a command cannot be run%s%s",
                           prober->command->words[0], status, *message ? ": " : "", message);
    if (status > STATUS_NOT_FOUND && !is_crash(status))
        return error_fail(error, "the command ended with status %d, which stops a bisection%s%s",
                          status, *message ? ": " : "", message);
    if (status == STATUS_SKIP || missing)
        prober->tally->others++;
    else if (status)
        prober->tally->hits++;
    else
        prober->tally->passes++;
    return true;
}

static bool may_start(CommandProber *prober)
{
    g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&prober->lock);
    const TrialSpec *limits = prober->limits;
    return (!limits->enough_hits || prober->tally->hits < limits->enough_hits) &&
           clock_now() < prober->deadline && prober->started++ < limits->runs;
}

static void *run_in_tree(void *data)
{
    WorkTree *tree = data;
    CommandProber *prober = tree->prober;
    g_autofree char *folder =
        g_strconcat(tree->folder, prober->command->folder + strlen(prober->top), NULL);
    g_autofree char *log = g_strconcat(tree->folder, ".log", NULL);
    g_autofree char *commit = g_strconcat("FARM_COMMIT=", tree->sha, NULL);
    g_autofree char *here = g_strconcat("PWD=", folder, NULL);
    ProcessSpec spec = {.argv = (const char *const *)prober->words,
                        .env = STRINGS(commit, here),
                        .folder = folder,
                        .log = log,
                        .timeout = prober->command->timeout};
    while (!tree->error && may_start(prober)) {
        g_auto(ProcessResult) result = {0};
        Micros started = clock_now();
        bool ran = files_make_folder(folder, &tree->error) && files_remove(log, &tree->error) &&
                   process_run(&spec, prober->cancel, &result, &tree->error);
        g_autoptr(GMutexLocker) locked = g_mutex_locker_new(&prober->lock);
        if (!ran || !count_result(prober, &result, &tree->error))
            prober->deadline = 0;
        running_mean_add(tree->just_updated ? &prober->first_run : &prober->run,
                         clock_now() - started, 1);
        tree->just_updated = false;
    }
    return NULL;
}

static bool run(Prober *base, const TrialSpec *limits, Tally *tally, Cancel *cancel, GError **error)
{
    CommandProber *prober = (CommandProber *)base;
    prober->limits = limits;
    prober->tally = tally;
    prober->cancel = cancel;
    prober->started = 0;
    prober->deadline = clock_now() + limits->time;

    int jobs = prober->command->jobs;
    g_autofree GThread **threads = g_new(GThread *, jobs);
    for (int i = 0; i < jobs; i++)
        threads[i] = g_thread_new("bisect", run_in_tree, &prober->trees[i]);
    bool failed = false;
    for (int i = 0; i < jobs; i++) {
        g_thread_join(threads[i]);
        if (prober->trees[i].error) {
            g_propagate_error(failed ? NULL : error, g_steal_pointer(&prober->trees[i].error));
            failed = true;
        }
    }
    return !failed;
}

/* A relative path that leaves the checkout would not be found from a copy. */
static GStrv words_for_copies(const BisectCommand *command, const char *top)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, WITHOUT_GIT_VARIABLES, "--", NULL);
    /* One word with spaces that names no file is a line for the shell. */
    if (!command->words[1] && strchr(command->words[0], ' ') &&
        !g_file_test(command->words[0], G_FILE_TEST_EXISTS))
        g_strv_builder_add_many(words, "sh", "-c", NULL);
    for (const char *const *word = command->words; *word; word++) {
        g_autofree char *path = g_canonicalize_filename(*word, command->folder);
        bool outside = g_str_has_prefix(*word, "../") && !files_is_within(path, top) &&
                       g_file_test(path, G_FILE_TEST_EXISTS);
        g_strv_builder_add(words, outside ? path : *word);
    }
    return g_strv_builder_end(words);
}

static void prober_clear(CommandProber *prober)
{
    for (int i = 0; prober->trees && i < prober->command->jobs; i++) {
        g_free(prober->trees[i].folder);
        g_free(prober->trees[i].sha);
    }
    g_free(prober->trees);
    g_free(prober->top);
    g_strfreev(prober->words);
    g_hash_table_unref(prober->visited);
    repo_free(prober->repo);
    g_mutex_clear(&prober->lock);
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(CommandProber, prober_clear)

/* The contents of the files that the command names are part of the key, so that a corrected script
 * starts a new bisection. */
static Hash key_of(const BisectCommand *command, const RangeOptions *range, const char *older,
                   const char *newer)
{
    g_autoptr(GString) text = g_string_new(NULL);
    g_string_printf(text, "%s %s %s %d %d %" G_GINT64_FORMAT, command->folder, older ?: "", newer,
                    range->fix, range->first_parent, command->timeout);
    for (const char *const *word = command->words; *word; word++) {
        Hash content = {0};
        if (g_file_test(*word, G_FILE_TEST_IS_REGULAR))
            hash_file(*word, &content, NULL);
        g_string_append_printf(text, "\n%s %s", *word, content.hex);
    }
    return hash_bytes(text->str, text->len);
}

static bool run_bisection(CommandProber *prober, Store *store, const BisectOptions *options,
                          BisectionReport **report, Cancel *cancel, GError **error)
{
    const RangeOptions *range = &options->range;
    g_autofree char *older = NULL;
    g_autofree char *newer = NULL;
    if (range->fix && !range->bad)
        return error_usage(error, "--fix needs --bad, a commit on which the command fails");
    if (!commit_range_resolve_ends(range, prober->repo, "HEAD", "HEAD", &older, &newer, error))
        return false;
    RangeSource source = {.repo = prober->repo, .newest = newer, .varies = true};
    g_autoptr(CommitRange) commit_range = commit_range_new(
        &(CommitRangeSpec){&source, 1, older, range->fix, range->first_parent}, error);
    if (!commit_range)
        return false;
    commit_range_favour_paths(commit_range, range->paths);

    Hash key = key_of(prober->command, range, older, newer);
    BisectionKey lookup = {
        .key = key.hex, .fix = range->fix, .restart = options->restart, .restart_finished = true};
    Bisection bisection = {.store = store,
                           .id = store_bisection_open(store, &lookup, NULL, error),
                           .graph = commit_range_graph(commit_range),
                           .commit_range = commit_range,
                           .prober = &prober->prober,
                           .budget = options->budget};
    bisection.graph->confidence = options->confidence ?: BISECT_DEFAULTS.confidence;
    bisection.graph->max_runs_to_reproduce = RUNS_TO_REPRODUCE;
    prober->graph = bisection.graph;
    BisectResult result = {0};
    bool ended = bisection.id && bisection_run(&bisection, &result, cancel, error);
    *report = result.report;
    return ended;
}

bool bisect_command(const BisectCommand *command, const BisectOptions *options,
                    BisectionReport **report, Cancel *cancel, GError **error)
{
    g_auto(CommandProber) prober = {
        .prober = {estimate_costs, prepare, run, NULL, MAX_INCONCLUSIVE},
        .command = command,
        .top = repo_top_of(command->folder, error),
        .visited = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
        .point = -1};
    if (!prober.top)
        return false;
    g_autofree char *name = g_strdup_printf("bisect/%.20s", hash_strings(STRINGS(prober.top)).hex);
    g_autofree char *state = paths_cache(name);
    g_autofree char *mirror = g_build_filename(state, "mirror.git", NULL);
    g_autoptr(Store) store = store_open(state, STORE_CREATE, error);
    if (!store)
        return false;
    cache_hold(state);
    cache_drop_beside(state);
    if (!(prober.repo = repo_open(prober.top, "HEAD", mirror, error)) ||
        !repo_fetch(prober.repo, cancel, error) || !repo_deepen(prober.repo, cancel, error))
        return false;

    /* The activity's folder holds the copies. It is removed when this bisection ends or, after a
     * kill, when the next one starts. */
    Activity *activity = activity_start(state, error);
    if (!activity)
        return false;
    prober.words = words_for_copies(command, prober.top);
    prober.trees = g_new0(WorkTree, command->jobs);
    for (int i = 0; i < command->jobs; i++)
        prober.trees[i] = (WorkTree){
            .prober = &prober, .folder = g_strdup_printf("%s/%d", activity_folder(activity), i)};
    bool ended = run_bisection(&prober, store, options, report, cancel, error);
    activity_end(activity);
    return ended;
}
