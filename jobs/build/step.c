#include "jobs/build/step.h"

#include <fcntl.h>
#include <sys/file.h>

#include "base/hash.h"
#include "base/host.h"
#include "base/list.h"
#include "base/lock.h"
#include "base/log.h"
#include "base/pattern.h"
#include "base/process.h"
#include "base/units.h"
#include "jobs/build/cross_files.h"
#include "jobs/build/diagnosis.h"
#include "jobs/build/host_env.h"
#include "jobs/build/host_files.h"
#include "jobs/build/step_command.h"
#include "jobs/build/step_key.h"
#include "jobs/git/checkout.h"
#include "jobs/git/command.h"
#include "jobs/git/history.h"

enum {
    LONGEST_PLAIN_FLAVOUR = 64
};

/* CI may finish a build after we first asked for it. */
static const Micros fetch_retry_delay = HOUR;

/* What a log says when a header, library or module is missing. The commit may have forgotten it, or
 * the host may be about to get it, in a place that we cannot know. Configure scripts say "not
 * found" of much that they do not need, so that counts only in an error. */
static const char missing_files[] =
    "No such file or directory|cannot find|Could (NOT|not) find|No package|No module named|"
    "No rule to make target|(?i:cannot open|error.*(not found|required|missing))";

static char *tool_name(const StepRun *run, const char *tool)
{
    return g_strconcat(arch_info(step_run_arch(run))->triple, "-", tool, NULL);
}

/* The facts that are not in a step's key but may cure its failure, such as a longer timeout or a
 * package that has since been installed. */
static char *describe_conditions(const StepRun *run)
{
    g_autofree char *search = step_run_search_path(run);
    return g_strdup_printf("timeout %s, installed %.12s", units_time(run->step->timeout).text,
                           host_files_installed(search, step_run_arch(run)).hex);
}

bool build_step_is_due(const StepRun *run, const CacheEntry *entry)
{
    if (!entry->record || !entry->record->problem)
        return !entry->record;
    if (run->step == run->build_spec->fetch)
        return clock_wall() > entry->record->finished + fetch_retry_delay;
    g_autofree char *now = describe_conditions(run);
    return g_strcmp0(now, entry->record->conditions) != 0 ||
           (entry->record->lacked_file && entry->record->finished < run->opened);
}

static char *build_cache_folder(const StepRun *run)
{
    return g_build_filename(run->state, "build-cache", NULL);
}

static void set_variable(GStrv *env, const char *name, const char *value)
{
    *env = g_environ_setenv(*env, name, value, TRUE);
}

static void set_variables(GStrv *env, const char *const *settings)
{
    for (; settings && *settings; settings++) {
        g_auto(GStrv) parts = g_strsplit(*settings, "=", 2);
        set_variable(env, parts[0], parts[1] ?: "");
    }
}

static GStrv environment(const StepRun *run, const CacheEntry *entry)
{
    g_autofree char *cache = build_cache_folder(run);
    g_autofree char *cc = tool_name(run, "gcc");
    g_autofree char *cxx = tool_name(run, "g++");
    g_autofree char *jobs = g_strdup_printf("%d", host_cores());
    GStrv env = g_new0(char *, 1);
    set_variable(&env, "FARM_OUT", entry->out);
    set_variable(&env, "FARM_COMMIT", run->shas[0]);
    set_variable(&env, "FARM_CC", cc);
    set_variable(&env, "FARM_CXX", cxx);
    set_variable(&env, "FARM_JOBS", jobs);
    set_variable(&env, "FARM_BUILD_CACHE", cache);
    set_variable(&env, "FARM_PROJECT", run->build_spec->folder);
    set_variables(&env, run->inputs);
    set_variable(&env, "LANG", "C.UTF-8");
    if (!run->step->shared) {
        set_variable(&env, "FARM_ARCH", arch_name(run->variant.arch));
        set_variable(&env, "FARM_TRIPLE", arch_info(run->variant.arch)->triple);
        set_variable(&env, "FARM_FLAVOUR", run->variant.flavour->name);
    }
    g_auto(GStrv) own = step_run_own_env(run);
    set_variables(&env, (const char *const *)own);
    return env;
}

/* The steps of a variant share one work tree, one at a time. An incremental step has its own. So
 * has one that may be built from another commit, since tests see only one commit at a tree's path.
 */
static char *tree_path(const StepRun *run)
{
    const BuildStep *step = run->step;
    const char *flavour = run->variant.flavour->name;
    bool plain = !flavour[strspn(flavour, G_CSET_a_2_z G_CSET_A_2_Z G_CSET_DIGITS "-_.")];
    g_autoptr(GString) name = g_string_new(step->shared ? "shared" : arch_name(run->variant.arch));
    if (!step->shared && plain && strlen(flavour) <= LONGEST_PLAIN_FLAVOUR)
        g_string_append_printf(name, "-%s", flavour);
    else if (!step->shared)
        g_string_append_printf(name, "-%.12s", hash_strings(STRINGS(flavour)).hex);
    if (step->incremental || !build_step_is_product(step))
        g_string_append_printf(name, "+%s", step->name);
    return g_build_filename(run->state, "trees", name->str, NULL);
}

char *build_step_checkout(const StepRun *run, unsigned index)
{
    const RepoSpec *source = run->build_spec->sources->pdata[index];
    g_autofree char *tree = tree_path(run);
    return source->path ? g_build_filename(tree, "project", source->path, NULL)
                        : g_build_filename(tree, source->name, NULL);
}

/* Checks out what the step reads, and names the other repositories in ENV. */
static bool check_out(const StepRun *run, bool keep_untracked, GStrv *env, Cancel *cancel,
                      GError **error)
{
    const GPtrArray *sources = run->build_spec->sources;
    g_autoptr(GPtrArray) inner = g_ptr_array_new();
    for (unsigned i = 1; i < sources->len; i++)
        if (((RepoSpec *)sources->pdata[i])->path && run->step->reads >> i & 1)
            g_ptr_array_add(inner, ((RepoSpec *)sources->pdata[i])->path);

    for (unsigned i = 0; i < sources->len; i++) {
        const RepoSpec *source = sources->pdata[i];
        if (!build_step_checks_out(run->step, i))
            continue;
        g_autofree char *folder = build_step_checkout(run, i);
        CheckoutSpec spec = {.folder = folder,
                             .sha = run->shas[i],
                             .keep_untracked = keep_untracked,
                             .submodules = run->build_spec->submodules,
                             .nested = i ? NULL : list_strings(inner)};
        if (!checkout_update(run->repos->pdata[i], &spec, cancel, error))
            return false;
        g_autofree char *where = build_spec_variable("FARM_REPO_", source->name);
        g_autofree char *which = build_spec_variable("FARM_COMMIT_", source->name);
        set_variable(env, where, folder);
        set_variable(env, which, run->shas[i]);
    }
    return true;
}

/* A worker has no variables of ours to hide. The fetch command builds nothing, and may need any of
 * them to log in. */
static void hide_host_variables(const StepRun *run, GStrv env, GStrvBuilder *words)
{
    if (run->runner || run->step == run->build_spec->fetch)
        return;
    g_auto(GStrv) given = step_run_host_env(run);
    set_variables(&given, (const char *const *)env);
    g_auto(GStrv) hidden = host_env_hidden(given);
    for (char **name = hidden; *name; name++)
        g_strv_builder_add_many(words, "-u", *name, NULL);
}

/* A container does not inherit our environment, so `env` hands it over inside. */
static GStrv command_line(const StepRun *run, const char *folder, GStrv env)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_strv_builder_add_many(words, WITHOUT_GIT_VARIABLES, NULL);
    hide_host_variables(run, env, words);
    g_strv_builder_add(words, "--");
    for (char **word = run->step->container; *word; word++) {
        g_autoptr(GString) filled = g_string_new(*word);
        g_string_replace(filled, "{state}", run->state, 0);
        g_string_replace(filled, "{checkout}", folder, 0);
        g_string_replace(filled, "{project}", run->build_spec->folder, 0);
        g_string_replace(filled, "{arch}", arch_name(run->variant.arch), 0);
        g_string_replace(filled, "{flavour}", run->variant.flavour->name, 0);
        g_strv_builder_add(words, filled->str);
    }
    if (*run->step->container) {
        g_strv_builder_add(words, "env");
        g_strv_builder_addv(words, (const char **)env);
    }
    g_auto(GStrv) command = step_command(run);
    g_strv_builder_addv(words, (const char **)command);
    return g_strv_builder_end(words);
}

static bool run_remotely(const StepRun *run, const ProcessSpec *spec, const CacheEntry *entry,
                         ProcessResult *result, Cancel *cancel, GError **error)
{
    g_autofree char *tree = g_path_get_dirname(spec->folder);
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    g_strv_builder_add_many(folders, tree, run->build_spec->folder, NULL);
    for (const char *const *input = run->inputs; *input; input++)
        g_strv_builder_add(folders, strchr(*input, '=') + 1);
    for (char **file = run->step->files; *file; file++)
        if (g_file_test(*file, G_FILE_TEST_IS_DIR))
            g_strv_builder_add(folders, *file);
    g_auto(GStrv) inputs = g_strv_builder_end(folders);
    g_autofree char *cache = build_cache_folder(run);
    RemoteBuild remote_build = {spec, (const char *const *)inputs, entry->out, cache};
    return run->runner->run(run->runner->data, &remote_build, cancel, result, error);
}

static bool run_command(const StepRun *run, const CacheEntry *entry, const char *folder, GStrv *env,
                        ProcessResult *result, Cancel *cancel, GError **error)
{
    g_autofree char *cache = build_cache_folder(run);
    if (!files_make_folder(cache, error))
        return false;
    g_auto(Fd) using = open(cache, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
    if (using >= 0)
        flock(using, LOCK_SH); /* Keeps `farm gc` from emptying it. */

    set_variable(env, "PWD", folder);
    g_auto(GStrv) argv = command_line(run, folder, *env);
    ProcessSpec spec = {.argv = (const char *const *)argv,
                        .env = (const char *const *)*env,
                        .folder = folder,
                        .log = entry->log,
                        .timeout = run->step->timeout};
    if (!(run->runner ? run_remotely(run, &spec, entry, result, cancel, error)
                      : process_run(&spec, cancel, result, error)))
        return false;
    if (result->status && (strstr(result->errors->str, "No space left on device") ||
                           strstr(result->errors->str, "Disk quota exceeded")))
        return error_set(error, ERROR_NO_SPACE, "the disk filled up during the build of %.12s",
                         run->shas[0]);
    return true;
}

static char *describe_failure(const StepRun *run, const ProcessResult *result)
{
    g_autofree char *what = run->build_spec->steps->len > 1
                                ? g_strdup_printf("build step '%s'", run->step->name)
                                : g_strdup("the build");
    if (result->timed_out)
        return g_strdup_printf("%s timed out after %s", what, units_time(run->step->timeout).text);
    g_autofree char *line = diagnosis_error_line(result);
    return g_strdup_printf("%s failed with status %d%s%s", what, result->status, *line ? ": " : "",
                           line);
}

/* A parallel build goes on after an error, so the whole log is searched. */
static bool lacked_file(const CacheEntry *entry, const ProcessResult *result)
{
    size_t size = 0;
    g_autofree char *log = files_read(entry->log, GIB, &size, NULL);
    g_autoptr(Pattern) pattern = pattern_new(missing_files, NULL);
    return !result->timed_out && log && pattern_find(pattern, log, size, NULL);
}

/* How a step's command ended. */
typedef struct {
    const char *problem; /* NULL if it succeeded. */
    bool transient;
    bool lacked_file;
    const char *host_files; /* NULL if it never ran. */
} StepEnd;

static bool finish(const StepRun *run, CacheEntry *entry, Micros started, const StepEnd *end,
                   GError **error)
{
    const char *list = end->host_files ?: "";
    if (!files_write(entry->host_files, list, strlen(list), error))
        return false;
    BuildRecord *record =
        build_record_new(run->step == run->build_spec->fetch ? BUILD_KIND_FETCHED : BUILD_KIND_STEP,
                         run->shas[0], run->step->shared ? NULL : &run->variant);
    record->content_hash = g_strdup(hash_strings(STRINGS(entry->key, list)).hex);
    record->step = g_strdup(run->step->name);
    record->time = clock_now() - started;
    record->finished = clock_wall();
    record->problem = end->problem ? g_utf8_make_valid(end->problem, -1) : NULL;
    record->conditions = describe_conditions(run);
    record->transient = end->transient;
    record->lacked_file = end->lacked_file;
    return cache_entry_finish(entry, record, error);
}

/* The project's folder is often a checkout that the user is working in. It is watched only if the
 * step can find it, so that the user's own reading does not count as the build's. */
static bool knows_project(const StepRun *run, const char *text)
{
    return run->step == run->build_spec->fetch || strstr(text, "FARM_PROJECT") ||
           strstr(text, "{project}") || strstr(text, run->build_spec->folder) ||
           strstr(text, "../../..") ||
           history_mentions(run->repos->pdata[0], run->shas[0], "FARM_PROJECT");
}

/* As run_command(). Gives the list of the host's files that it used, with those of EARLIER. */
static char *run_watched(const StepRun *run, const CacheEntry *entry, const char *folder,
                         GStrv *env, const char *earlier, ProcessResult *result, Cancel *cancel,
                         GError **error)
{
    g_auto(GStrv) host_env = step_run_host_env(run);
    g_autofree char *passed = g_strjoinv("\n", host_env);
    g_autofree char *own = step_run_text(run);
    g_autofree char *text = g_strjoin("\n", own, passed, NULL);
    g_autofree char *search = step_run_search_path(run);
    g_autoptr(HostFilesWatch) watch = host_files_watch(&(HostFilesSpec){
        run->build_spec->folder, knows_project(run, text), text, search, step_run_arch(run)});
    return run_command(run, entry, folder, env, result, cancel, error)
               ? host_files_list(watch, earlier)
               : NULL;
}

/* An incremental tree has a note of the settings and host files that its objects were made with,
 * since make would keep them after a change of CFLAGS or compiler. This gives the list of those
 * files, or NULL if the objects must go. */
static char *read_tree_note(const StepRun *run, const char *path)
{
    Hash settings = step_key_settings(run);
    g_autofree char *note = files_read(path, GIB, NULL, NULL);
    g_autofree char *search = step_run_search_path(run);
    if (!run->step->incremental || !note || !g_str_has_prefix(note, settings.hex))
        return NULL;
    const char *list = note + strlen(settings.hex);
    return *host_files_changes(list, search).hex ? NULL : g_strdup(list);
}

static bool write_tree_note(const StepRun *run, const char *path, const char *list, GError **error)
{
    g_autofree char *note = g_strjoin("\n", step_key_settings(run).hex, list, NULL);
    return !run->step->incremental || files_write(path, note, strlen(note), error);
}

static void announce(const StepRun *run)
{
    g_autoptr(GString) line = g_string_new(NULL);
    if (!run->step->shared)
        g_string_printf(line, " for %s-%s", arch_name(run->variant.arch),
                        run->variant.flavour->name);
    if (run->build_spec->steps->len > 1)
        g_string_append_printf(line, ": %s", run->step->name);
    log_progress("Building %.12s%s", run->shas[0], line->str);
}

bool build_step_run(const StepRun *run, CacheEntry *entry, Cancel *cancel, GError **error)
{
    g_autofree char *tree = tree_path(run);
    g_autofree char *lock_path = g_strconcat(tree, ".lock", NULL);
    g_auto(Fd) lock = lock_take(lock_path, cancel, error);
    if (lock < 0 || !cache_entry_start(entry, error))
        return false;

    announce(run);
    Micros started = clock_now();
    g_auto(GStrv) env = environment(run, entry);
    g_autoptr(GError) cause = NULL;
    g_autofree char *note = g_build_filename(tree, ".made-with", NULL);
    g_autofree char *earlier = read_tree_note(run, note);
    if (!check_out(run, earlier != NULL, &env, cancel, &cause)) {
        if (!error_is(cause, ERROR_NOT_FOUND))
            return error_set(error, cause->code, "%s", cause->message);
        return files_write(entry->log, cause->message, strlen(cause->message), error) &&
               finish(run, entry, started, &(StepEnd){cause->message, .transient = true}, error);
    }
    if (!write_tree_note(run, note, earlier, error) ||
        (cross_files_wanted(run->step->command) &&
         !cross_files_write(entry->folder, step_run_arch(run), &env, cancel, error)))
        return false;

    g_autofree char *folder = g_build_filename(tree, "project", NULL);
    g_auto(ProcessResult) result = {0};
    g_autofree char *used = run_watched(run, entry, folder, &env, earlier, &result, cancel, error);
    if (!used || !write_tree_note(run, note, used, error))
        return false;
    g_autofree char *problem = result.status ? describe_failure(run, &result) : NULL;
    StepEnd end = {problem, problem && diagnosis_blames_host(&result),
                   problem && lacked_file(entry, &result), used};
    return finish(run, entry, started, &end, error);
}

bool build_step_fetch(const StepRun *run, CacheEntry *entry, Cancel *cancel, GError **error)
{
    g_auto(GStrv) env = environment(run, entry);
    g_auto(ProcessResult) result = {0};
    Micros started = clock_now();
    log_progress("Asking for a prebuilt %.12s for %s", run->shas[0], arch_name(run->variant.arch));
    if (!cache_entry_start(entry, error))
        return false;
    g_autofree char *used =
        run_watched(run, entry, run->build_spec->folder, &env, NULL, &result, cancel, error);
    if (!used)
        return false;

    g_auto(GStrv) files = files_list(entry->out, NULL);
    bool found = !result.status && files && *files;
    bool faulty = result.status && (result.timed_out || diagnosis_blames_host(&result));
    if (faulty)
        log_notice("The fetch command failed for %.12s; see %s", run->shas[0], entry->log);
    StepEnd end = {found ? NULL : "there is no prebuilt build", faulty, .host_files = used};
    return finish(run, entry, started, &end, error);
}
