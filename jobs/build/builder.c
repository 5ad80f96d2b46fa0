/* Finds each step in the cache, and has those run that it lacks. */
#include "jobs/build/builder.h"

#include <unistd.h>

#include "base/archive.h"
#include "base/list.h"
#include "base/process.h"
#include "jobs/build/host_files.h"
#include "jobs/build/plain_path.h"
#include "jobs/build/sources.h"
#include "jobs/build/step.h"
#include "jobs/build/step_key.h"
#include "jobs/git/history.h"

struct Builder {
    const Project *project;
    const BuildSpec *build_spec;
    char *state; /* The state folder, as given to builds: see plain_path(). */
    GPtrArray *repos;
    const RemoteBuildRunner *runner;
    Micros opened;
};

Builder *builder_new(const Project *project, const char *state, GError **error)
{
    if (!files_make_folder(state, error))
        return NULL;
    g_autoptr(Builder) builder = g_new(Builder, 1);
    *builder = (Builder){project, project->build, plain_path(state, error), list_new(repo_free),
                         NULL,    clock_wall()};
    if (!builder->state)
        return NULL;
    each_in (RepoSpec, source, project->build->sources) {
        g_autofree char *mirror = g_strdup_printf("%s/repos/%s.git", builder->state, source->name);
        Repo *repo = repo_open(source->origin, source->ref, mirror, error);
        if (!repo)
            return NULL;
        g_ptr_array_add(builder->repos, repo);
    }
    return g_steal_pointer(&builder);
}

void builder_free(Builder *builder)
{
    if (!builder)
        return;
    g_ptr_array_unref(builder->repos);
    g_free(builder->state);
    g_free(builder);
}

void builder_set_remote_runner(Builder *builder, const RemoteBuildRunner *runner)
{
    g_atomic_pointer_set(&builder->runner, runner);
}

Repo *builder_repo(Builder *builder)
{
    return builder_source(builder, 0);
}

Repo *builder_source(Builder *builder, unsigned index)
{
    return builder->repos->pdata[index];
}

bool builder_fetch(Builder *builder, Cancel *cancel, GError **error)
{
    each_in (Repo, repo, builder->repos)
        if (!repo_fetch(repo, cancel, error))
            return false;
    return true;
}

Hash builder_installed(void)
{
    return host_files_installed(g_getenv("PATH") ?: "", arch_host());
}

/* NAME=sha for each other repository: as it was at TIME, or at its tip with INT64_MAX. */
static GStrv revisions_at(Builder *builder, Micros time, GError **error)
{
    g_autoptr(GStrvBuilder) revisions = g_strv_builder_new();
    for (unsigned i = 1; i < builder->repos->len; i++) {
        const RepoSpec *source = builder->build_spec->sources->pdata[i];
        Repo *repo = builder_source(builder, i);
        g_autoptr(Commit) tip = repo_resolve(repo, NULL, error);
        g_autoptr(Commit) matched =
            tip ? history_at(repo, tip->sha, source->pinned ? INT64_MAX : time, error) : NULL;
        if (!matched)
            return NULL;
        g_autofree char *pair = g_strconcat(source->name, "=", matched->sha, NULL);
        g_strv_builder_add(revisions, pair);
    }
    return g_strv_builder_end(revisions);
}

GStrv builder_revisions(Builder *builder, const char *sha, GError **error)
{
    if (builder->repos->len == 1)
        return g_new0(char *, 1);
    Repo *repo = builder_repo(builder);
    g_autoptr(Commit) commit = repo_resolve(repo, sha, error);
    g_autoptr(Commit) tip = commit ? repo_resolve(repo, NULL, error) : NULL;
    if (!tip)
        return NULL;
    return revisions_at(
        builder, repo_contains(repo, commit->sha, tip->sha) ? INT64_MAX : commit->time, error);
}

void build_free(Build *build)
{
    if (!build)
        return;
    g_free(build->folder);
    g_strfreev(build->also);
    build_sources_free(build->sources);
    g_free(build->problem);
    g_free(build->log);
    g_strfreev(build->revisions);
    g_clear_pointer(&build->held, g_ptr_array_unref);
    g_free(build);
}

RevisionFiles build_files(const Build *build)
{
    if (!build->folder)
        return (RevisionFiles){0};
    return (RevisionFiles){build->folder, build->sources->folder, (const char *const *)build->also,
                           build->sources->redirects, NULL};
}

/* A BuildRequest that is being carried out. */
typedef struct {
    Builder *builder;
    const BuildRequest *request;
    Cancel *cancel;
    Build *build;
    const CacheEntry **outputs; /* Of each step so far. */
    unsigned done;
} BuildState;

/* The value that identifies ENTRY in the keys of later steps. Its key is not enough, since one key
 * can hold different files over time: a build may be registered again, or a step made again with
 * another compiler. */
static const char *identity(const CacheEntry *entry)
{
    return entry->record->content_hash ?: entry->key;
}

/* Takes ENTRY, and keeps it in the cache for as long as the build lives. */
static const CacheEntry *add_to_build(BuildState *progress, CacheEntry *entry)
{
    Build *build = progress->build;
    g_assert(entry->record);
    cache_entry_share(entry);
    g_ptr_array_add(build->held, entry);
    build->time += entry->record->time;
    build->problem = g_strdup(entry->record->problem);
    build->host_fault = entry->record->transient;
    g_free(build->log);
    build->log = g_strdup(entry->log);
    return entry;
}

/* The commit of each RepoSpec. */
static GStrv shas_of(const BuildState *progress, const char *sha, GStrv revisions)
{
    const GPtrArray *sources = progress->builder->build_spec->sources;
    GStrv shas = g_new0(char *, sources->len + 1);
    for (unsigned i = 0; i < sources->len; i++) {
        const RepoSpec *source = sources->pdata[i];
        shas[i] = g_strdup(i ? g_environ_getenv(revisions, source->name) ?: "HEAD" : sha);
    }
    return shas;
}

static GStrv step_shas(const BuildState *progress, const BuildStep *step, GError **error)
{
    const char *held = step->revision ?: step->tests ? progress->request->tests_at : NULL;
    if (!held)
        return shas_of(progress, progress->request->sha, progress->build->revisions);
    g_autoptr(Commit) commit = repo_resolve(builder_repo(progress->builder), held, error);
    g_auto(GStrv) revisions =
        commit ? builder_revisions(progress->builder, commit->sha, error) : NULL;
    return revisions ? shas_of(progress, commit->sha, revisions) : NULL;
}

static bool open_step(const BuildState *progress, const StepRun *run, bool only_made,
                      CacheEntry **found, GError **error)
{
    const char *needs[BUILD_MOST_STEPS + 1] = {0};
    for (unsigned i = 0, count = 0; i < progress->done; i++)
        if (run->step->needs >> i & 1)
            needs[count++] = identity(progress->outputs[i]);
    return step_key_open_entry(run, needs, only_made, found, progress->cancel, error);
}

static GStrv step_inputs(const BuildState *progress, const BuildStep *step)
{
    GStrv inputs = g_new0(char *, 1);
    for (unsigned i = 0; i < progress->done; i++) {
        if (!(step->needs >> i & 1))
            continue;
        const BuildStep *needed = progress->builder->build_spec->steps->pdata[i];
        g_autofree char *name = build_spec_variable("FARM_OUT_", needed->name);
        inputs = g_environ_setenv(inputs, name, progress->outputs[i]->out, TRUE);
    }
    return inputs;
}

static StepRun step_run(const BuildState *progress, const BuildStep *step, GStrv shas, GStrv inputs)
{
    Builder *builder = progress->builder;
    return (StepRun){.repos = builder->repos,
                     .build_spec = builder->build_spec,
                     .state = builder->state,
                     .opened = builder->opened,
                     .step = step,
                     .runner = step->on_workers ? g_atomic_pointer_get(&builder->runner) : NULL,
                     .variant = progress->request->variant,
                     .shas = (const char *const *)shas,
                     .inputs = (const char *const *)inputs};
}

static const CacheEntry *make_step(BuildState *progress, const BuildStep *step, bool may_run,
                                   GError **error)
{
    g_auto(GStrv) shas = step_shas(progress, step, error);
    g_auto(GStrv) inputs = step_inputs(progress, step);
    StepRun run = step_run(progress, step, shas, inputs);
    g_autoptr(CacheEntry) entry = NULL;
    if (!shas || !open_step(progress, &run, !may_run, &entry, error))
        return NULL;
    if (!entry || build_step_is_due(&run, entry)) {
        if (!may_run) {
            error_format(error, ERROR_NOT_FOUND, "%.12s has not been built", shas[0]);
            return NULL;
        }
        progress->build->cached = false;
        if (!build_step_run(&run, entry, progress->cancel, error))
            return NULL;
    }
    return add_to_build(progress, g_steal_pointer(&entry));
}

static bool fill_merged(const BuildState *progress, CacheEntry *entry, GError **error)
{
    if (!cache_entry_start(entry, error))
        return false;
    each_in (CacheEntry, part, progress->build->held) {
        ProcessSpec append = {.argv = STRINGS("cat", part->log), .log = entry->log};
        if (!files_link(part->out, entry->out, error) || !process_check(&append, NULL, error))
            return false;
    }
    BuildRecord *record =
        build_record_new(BUILD_KIND_MERGED, progress->request->sha, &progress->request->variant);
    return cache_entry_finish(entry, record, error);
}

/* {build} of several steps is their outputs laid over one another, in order. */
static bool merge_outputs(BuildState *progress, GError **error)
{
    Build *build = progress->build;
    g_autoptr(GStrvBuilder) folders = g_strv_builder_new();
    g_autoptr(GStrvBuilder) parts = g_strv_builder_new();
    each_in (CacheEntry, part, build->held) {
        g_strv_builder_add(folders, part->out);
        g_strv_builder_add(parts, identity(part));
    }
    build->also = g_strv_builder_end(folders);
    g_auto(GStrv) identities = g_strv_builder_end(parts);
    g_autofree char *key = cache_key((const char *const *)identities);
    g_autoptr(CacheEntry) entry =
        cache_entry_open(progress->builder->state, key, progress->cancel, error);
    if (!entry)
        return false;

    if (!entry->record && !fill_merged(progress, entry, error))
        return false;
    add_to_build(progress, g_steal_pointer(&entry));
    return true;
}

/* Takes PREBUILT, which may be NULL. It replaces the steps for which build_step_is_product() holds.
 */
static Build *make(Builder *builder, const BuildRequest *request, CacheEntry *prebuilt,
                   BuildEffort effort, Cancel *cancel, GError **error)
{
    g_autoptr(Build) build = g_new(Build, 1);
    *build = (Build){.revisions = g_strdupv((GStrv)request->revisions),
                     .cached = true,
                     .prebuilt = prebuilt != NULL,
                     .held = list_new(cache_entry_free)};
    const CacheEntry *outputs[BUILD_MOST_STEPS];
    BuildState progress = {builder, request, cancel, build, outputs, 0};
    if (prebuilt)
        add_to_build(&progress, prebuilt);

    const GPtrArray *steps = builder->build_spec->steps;
    for (unsigned i = 0; i < steps->len && !build->problem; progress.done = ++i) {
        bool product = build_step_is_product(steps->pdata[i]);
        bool may_run = effort == EFFORT_BUILD || (effort == EFFORT_FETCH && !product);
        progress.outputs[i] =
            prebuilt && product ? prebuilt : make_step(&progress, steps->pdata[i], may_run, error);
        if (!progress.outputs[i])
            return NULL;
    }
    if (!build->problem && build->held->len > 1 && !merge_outputs(&progress, error))
        return NULL;
    if (!build->problem)
        build->folder = g_strdup(((CacheEntry *)build->held->pdata[build->held->len - 1])->out);
    build->also = build->also ?: g_new0(char *, 1);
    return g_steal_pointer(&build);
}

static char *registered_key(const char *sha, Variant variant)
{
    return cache_key(STRINGS("registered", sha, arch_name(variant.arch), variant.flavour->name));
}

/* Sets FOUND to the fetch command's result for REQUEST. Runs the command if the cache lacks one and
 * the effort allows. */
static bool open_fetched(Builder *builder, const BuildRequest *request, CacheEntry **found,
                         Cancel *cancel, GError **error)
{
    const BuildStep *fetch = builder->build_spec->fetch;
    BuildState progress = {.builder = builder, .request = request, .cancel = cancel};
    StepRun run = step_run(&progress, fetch, (GStrv)STRINGS(request->sha), NULL);
    bool may_ask = request->effort != EFFORT_LOOK;
    return open_step(&progress, &run, !may_ask, found, error) &&
           (!may_ask || !build_step_is_due(&run, *found) ||
            build_step_fetch(&run, *found, cancel, error));
}

static bool open_prebuilt(Builder *builder, const BuildRequest *request, CacheEntry **found,
                          Cancel *cancel, GError **error)
{
    g_autofree char *key = registered_key(request->sha, request->variant);
    if (build_cache_has(builder->state, key))
        return (*found = cache_entry_open(builder->state, key, cancel, error)) != NULL;
    return !builder->build_spec->fetch || open_fetched(builder, request, found, cancel, error);
}

static bool can_build(const BuildSpec *build_spec)
{
    each_in (BuildStep, step, build_spec->steps)
        if (build_step_is_product(step))
            return true;
    return !build_spec->fetch;
}

static bool gather_sources(BuildState *progress, GError **error)
{
    Builder *builder = progress->builder;
    Build *build = progress->build;
    g_auto(GStrv) shas = shas_of(progress, progress->request->sha, build->revisions);
    build->sources = build_sources_new(builder->project, builder->repos, builder->state,
                                       (const char *const *)shas, progress->cancel, error);
    if (!build->sources)
        return false;
    each_in (const BuildStep, step, builder->build_spec->steps) {
        g_auto(GStrv) own = step_shas(progress, step, error);
        StepRun run = step_run(progress, step, own, NULL);
        if (!own || !build_sources_add_step(build->sources, &run, progress->cancel, error))
            return false;
    }
    g_autoptr(GStrvBuilder) also = g_strv_builder_new();
    g_strv_builder_addv(also, (const char **)build->also);
    each_in (const char, path, build->sources->paths)
        g_strv_builder_add(also, path);
    g_strfreev(build->also);
    build->also = g_strv_builder_end(also);
    return true;
}

/* Takes BUILD, which may be NULL. As in a step, a submodule that cannot be had fails the build. */
static Build *with_sources(Builder *builder, const BuildRequest *request, Build *build,
                           Cancel *cancel, GError **error)
{
    g_autoptr(Build) taken = build;
    g_autoptr(GError) cause = NULL;
    BuildState progress = {
        .builder = builder, .request = request, .cancel = cancel, .build = build};
    if (!build || !build->folder || gather_sources(&progress, &cause))
        return g_steal_pointer(&taken);
    if (!error_is(cause, ERROR_NOT_FOUND)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    g_clear_pointer(&build->folder, g_free);
    build->problem = g_utf8_make_valid(cause->message, -1);
    build->host_fault = true;
    return g_steal_pointer(&taken);
}

Build *builder_request(Builder *builder, const BuildRequest *asked, Cancel *cancel, GError **error)
{
    g_autoptr(Commit) commit = repo_resolve(builder_repo(builder), asked->sha, error);
    g_auto(GStrv) usual = commit ? builder_revisions(builder, commit->sha, error) : NULL;
    if (!usual)
        return NULL;
    BuildRequest request = *asked;
    request.sha = commit->sha;
    request.revisions = asked->revisions ?: (const char *const *)usual;

    /* Our own cached build is preferred to a prebuilt one: it needs no download, and its debug
     * information matches our checkout. */
    bool buildable = can_build(builder->build_spec);
    g_autoptr(Build) own =
        buildable ? make(builder, &request, NULL, EFFORT_LOOK, cancel, NULL) : NULL;
    if (own && own->folder)
        return with_sources(builder, &request, g_steal_pointer(&own), cancel, error);

    /* A prebuilt build is used only if the other repositories are at their default revisions. */
    g_autoptr(CacheEntry) prebuilt = NULL;
    if (g_strv_equal(request.revisions, (const char *const *)usual) &&
        !open_prebuilt(builder, &request, &prebuilt, cancel, error))
        return NULL;
    if (prebuilt && (!prebuilt->record || (buildable && prebuilt->record->problem)))
        g_clear_pointer(&prebuilt, cache_entry_free);
    if (!prebuilt && !buildable) {
        error_format(error, ERROR_NOT_FOUND, "there is no prebuilt build of %.12s", request.sha);
        return NULL;
    }
    Build *build =
        make(builder, &request, g_steal_pointer(&prebuilt), request.effort, cancel, error);
    return with_sources(builder, &request, build, cancel, error);
}

Build *builder_build(Builder *builder, const char *sha, Variant variant, Cancel *cancel,
                     GError **error)
{
    return builder_request(builder, &(BuildRequest){.sha = sha, .variant = variant}, cancel, error);
}

bool builder_register(Builder *builder, const char *sha, Variant variant, const char *path,
                      GError **error)
{
    if (access(path, R_OK) < 0)
        return error_usage(error, "cannot read %s: %s", path, g_strerror(errno));
    g_autofree char *key = registered_key(sha, variant);
    if (build_cache_has(builder->state, key) && !build_cache_drop(builder->state, key))
        return error_fail(error, "the build registered for %.12s is in use", sha);

    g_autoptr(CacheEntry) entry = cache_entry_open(builder->state, key, NULL, error);
    Hash content;
    if (!entry || !cache_entry_start(entry, error) ||
        !(g_file_test(path, G_FILE_TEST_IS_DIR) ? files_copy(path, entry->out, error)
                                                : archive_unpack(path, entry->out, error)) ||
        !hash_tree(entry->out, NULL, &content, error))
        return false;
    BuildRecord *record = build_record_new(BUILD_KIND_REGISTERED, sha, &variant);
    record->content_hash = g_strdup(content.hex);
    return cache_entry_finish(entry, record, error);
}
