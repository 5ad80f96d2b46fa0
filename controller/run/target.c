#include "controller/run/target.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/run/load_failure.h"
#include "controller/run/lost_program.h"
#include "controller/store/names.h"
#include "jobs/build/cache.h"
#include "jobs/guest.h"
#include "jobs/wrapped_command.h"
#include "workers/remote/wire.h"

static void target_clear(void *data)
{
    Target *target = data;
    g_free(target->test);
    g_free(target->name);
    g_free(target->untested);
    job_unref(target->job);
    product_unref(target->product);
    g_clear_pointer(&target->held, g_ptr_array_unref);
}

void target_unref(Target *target)
{
    if (target)
        g_atomic_rc_box_release_full(target, target_clear);
}

RunSpec *target_spec(const Target *target, Purpose purpose)
{
    RunSpec *spec = run_spec_new(target->job, purpose, (uint64_t)g_random_int_range(1, G_MAXINT32),
                                 target->timeout);
    spec->may_warm = target->features.warm && !target->farm->options.cold;
    return spec;
}

char *target_profile_path(const Target *target)
{
    return g_strdup_printf("%s/profiles/%" G_GINT64_FORMAT, target->farm->state, target->cell);
}

char *target_name(const char *test, Arch arch, const char *config, const char *flavour)
{
    return g_strjoin("/", test, arch_name(arch), config,
                     g_str_equal(flavour, "default") ? NULL : flavour, NULL);
}

static Target *new_named(const Farm *farm, const char *test, Arch arch, const char *config,
                         const char *flavour)
{
    Target *target = g_atomic_rc_box_new0(Target);
    target->farm = farm;
    target->test = g_strdup(test);
    target->name = target_name(test, arch, config, flavour);
    return target;
}

/* Takes JOB. */
static bool set_job(Target *target, Job *job, Cancel *cancel, GError **error)
{
    target->job = job;
    job_seal(job);
    bool here = farm_runs_here(target->farm, job->engine, job->arch);
    if (here || !target->farm->workers)
        return runner_probe(job, &target->features, cancel, error);

    /* Workers have our own QEMU. */
    bool own_qemu = job->engine == ENGINE_QEMU_USER && !job->emulator;
    target->features = (EngineFeatures){.stalls = own_qemu, .warm = own_qemu};
    return !wire_stays_local(job) ||
           error_fail(error, "workers cannot be sent this host's root: choose another image");
}

Target *target_of_run(Farm *farm, CellId cell, CommitId commit, const char *job_key)
{
    g_autoptr(StoredCell) names = store_find_cell(farm->store, cell, commit);
    Job *job = names ? store_find_job(farm->store, job_key) : NULL;
    if (!job)
        return NULL;

    Target *target = new_named(farm, names->test, job->arch, names->config, names->flavour);
    target->cell = cell;
    target->commit = commit;
    target->job = job;
    target->quarantined = names->quarantined;
    return target;
}

RunRecord target_record(const Target *target, const RunSpec *spec, WorkerId worker,
                        RunReport *report)
{
    LoadContext context = {target->job, target->commit == COMMIT_NONE ? NULL : target->farm->state,
                           target->product && target->product->build};
    if (report) {
        load_failure_blame(&context, report);
        lost_program_blame(&(CellOnCommit){target->farm, target->cell, target->commit, target->job},
                           report);
    }
    return (RunRecord){.cell = target->cell,
                       .arch = target->job->arch,
                       .commit = target->commit,
                       .worker = worker,
                       .finished = farm_now(target->farm),
                       .test = target->test,
                       .spec = spec,
                       .report = report};
}

Target *target_untested(Farm *farm, const Cell *cell, Product *product, const char *reason,
                        GError **error)
{
    const Test *test = cell->test;
    g_autoptr(Target) target =
        new_named(farm, test->name, cell->arch, cell->config->name, cell->flavour->name);

    target->commit = product->commit;
    target->product = product_ref(product);
    target->timeout = test->timeout;
    target->quarantined = test->quarantined;
    target->untested = g_strdup(reason);
    target->cell = store_cell(farm->store, test->name, cell->arch, cell->config->name,
                              cell->flavour->name, error);
    return target->cell ? g_steal_pointer(&target) : NULL;
}

static char *why_not_built(const Product *product)
{
    const Build *build = product->build;
    if (!build || build->folder)
        return NULL;
    return g_strdup_printf("%s (see %s)", build->problem, build->log);
}

Target *target_new(Farm *farm, const Cell *cell, Product *product, const EngineKind *engine,
                   Cancel *cancel, GError **error)
{
    g_autofree char *not_built = why_not_built(product);
    g_autoptr(Target) target = target_untested(farm, cell, product, not_built, error);
    if (!target || not_built)
        return g_steal_pointer(&target);

    g_autoptr(Image) image = image_get(cell_image(cell), cell->arch, cancel, error);
    g_autoptr(Job) job =
        image ? matrix_job(farm->project, cell, image, &product->files, error) : NULL;
    if (!job)
        return NULL;
    image_keep_for(image, farm->state);
    target->timeout = matrix_timeout(cell, &product->files);
    if (engine)
        job->engine = *engine;

    target->untested = matrix_why_untestable(cell, &product->files, job);
    /* Its runs will fail, so it is clustered, bisected and verified like any other failure. */
    if (target->untested &&
        lost_program_is_first(&(CellOnCommit){farm, target->cell, target->commit, job}))
        g_clear_pointer(&target->untested, g_free);
    if (!target->untested && !set_job(target, g_steal_pointer(&job), cancel, error))
        return NULL;
    return g_steal_pointer(&target);
}

Target *target_vary(const Target *target, Job *job, Cancel *cancel, GError **error)
{
    g_autoptr(Target) varied = g_atomic_rc_box_dup(sizeof *target, (Target *)target);
    varied->test = g_strdup(target->test);
    varied->name = g_strdup(target->name);
    varied->untested = NULL;
    varied->product = target->product ? product_ref(target->product) : NULL;
    varied->held = target->held ? g_ptr_array_ref(target->held) : NULL;
    return set_job(varied, job, cancel, error) ? g_steal_pointer(&varied) : NULL;
}

static Target *new_for_failure(const Farm *farm, const StoredFailure *failure, CommitId commit)
{
    Target *target =
        new_named(farm, failure->test, failure->arch, failure->config, failure->flavour);
    target->cell = failure->cell;
    target->commit = commit;
    target->timeout = failure->spec->timeout;
    return target;
}

Target *target_on_product(Farm *farm, const StoredFailure *failure, Product *product,
                          Cancel *cancel, GError **error)
{
    g_autoptr(GError) missing = NULL;
    char *untested = why_not_built(product);
    Cell cell;

    if (!untested && matrix_find(farm->project, failure->test, failure->arch, failure->config,
                                 failure->flavour, &product->files, &cell, &missing)) {
        const Job *job = failure->spec->job;
        Target *target = target_new(farm, &cell, product, job ? &job->engine : NULL, cancel, error);
        if (target && !cell.test->timeout_given)
            target->timeout = MAX(target->timeout, failure->spec->timeout);
        return target;
    }
    Target *target = new_for_failure(farm, failure, product->commit);
    target->untested = untested ? untested : g_strdup(missing->message);
    return target;
}

/* The first of JOB's files that no longer exists, or NULL. */
static const char *first_missing(const Job *job)
{
    each_in (const Mount, mount, job->mounts) {
        if (!g_file_test(mount->host, G_FILE_TEST_EXISTS))
            return mount->host;
    }
    return g_file_test(job->image.host, G_FILE_TEST_EXISTS) ? NULL : job->image.host;
}

/* Keeps the builds that JOB's files are in from being cleaned away. */
static bool hold_builds(Target *target, const Job *job, Cancel *cancel, GError **error)
{
    g_autofree char *builds = g_strconcat(target->farm->state, "/builds/", NULL);
    target->held = list_new(cache_entry_free);
    each_in (const Mount, mount, job->mounts) {
        if (!g_str_has_prefix(mount->host, builds))
            continue;
        const char *rest = mount->host + strlen(builds);
        g_autofree char *key = g_strndup(rest, strcspn(rest, "/"));
        CacheEntry *entry = cache_entry_open(target->farm->state, key, cancel, error);
        if (!entry)
            return false;
        cache_entry_share(entry);
        g_ptr_array_add(target->held, entry);
    }
    return true;
}

/* Has JOB run the program at PATH, or the one of the same name in that folder. */
static bool swap_program(Job *job, const char *path, GError **error)
{
    g_autofree char *name = g_path_get_basename(guest_own_program(job));
    g_autofree char *program =
        g_file_test(path, G_FILE_TEST_IS_DIR) ? g_build_filename(path, name, NULL) : g_strdup(path);

    if (wrapped_command_script(job->command))
        return error_usage(
            error,
            "--build cannot replace a program within a shell command; hunt the program itself");
    if (!g_file_test(program, G_FILE_TEST_IS_EXECUTABLE))
        return error_usage(error, "there is no program %s", program);
    guest_replace_program(job, program);
    return true;
}

/* The job just as it was stored, or with the program of LOCAL_BUILD, which may be NULL. */
static Target *from_stored_job(Farm *farm, const StoredFailure *failure, const char *local_build,
                               Cancel *cancel, GError **error)
{
    g_autoptr(Target) target = new_for_failure(farm, failure, failure->commit);
    g_autoptr(Job) job = job_copy(failure->spec->job);
    if (!hold_builds(target, job, cancel, error))
        return NULL;

    const char *missing = first_missing(job);
    if (missing) {
        error_fail(error, "%s cannot be run again: %s is gone", target->name, missing);
        return NULL;
    }
    if (local_build) {
        g_autofree char *path = g_canonicalize_filename(local_build, NULL);
        if (!swap_program(job, path, error) ||
            !(target->commit = store_local_build(farm->store, path, error)))
            return NULL;
    } else if (failure->commit == COMMIT_NONE) {
        /* It may have been linked again since, with another run path. */
        g_autofree char *program = guest_find_program(job, guest_own_program(job));
        guest_expose_program(job, NULL, program ?: job->command[0]);
    }
    return set_job(target, g_steal_pointer(&job), cancel, error) ? g_steal_pointer(&target) : NULL;
}

static Target *from_project(Farm *farm, const StoredFailure *failure, const Revision *revision,
                            Cancel *cancel, GError **error)
{
    Variant variant = {failure->arch, matrix_flavour(farm->project, failure->flavour)};
    if (!variant.flavour) {
        error_usage(error, "farm.toml no longer has the flavour '%s'", failure->flavour);
        return NULL;
    }
    g_autoptr(Product) product = product_get(farm, revision, variant, cancel, error);
    return product ? target_on_product(farm, failure, product, cancel, error) : NULL;
}

static Target *from_its_revision(Farm *farm, const StoredFailure *failure, Cancel *cancel,
                                 GError **error)
{
    g_autoptr(Commit) commit = NULL;
    if (failure->sha && farm->builder &&
        !(commit = repo_resolve(builder_repo(farm->builder), failure->sha, error)))
        return NULL;
    return from_project(farm, failure, &(Revision){commit, failure->build_folder, true}, cancel,
                        error);
}

/* With the stored job where its files still exist, since farm.toml may have changed. */
static Target *as_it_failed(Farm *farm, const StoredFailure *failure, Cancel *cancel,
                            GError **error)
{
    if (!farm->project || (failure->spec->job && !first_missing(failure->spec->job)))
        return from_stored_job(farm, failure, NULL, cancel, error);
    return from_its_revision(farm, failure, cancel, error);
}

Target *target_on_arch(Farm *farm, const StoredFailure *failure, const Revision *revision,
                       Arch arch, Cancel *cancel, GError **error)
{
    if (arch == failure->arch)
        return target_of_failure(farm, failure, revision, cancel, error);
    if (!farm->project) {
        error_usage(error, "there is no farm.toml here to say how %s runs on %s", failure->test,
                    arch_name(arch));
        return NULL;
    }
    StoredFailure moved = *failure;
    moved.arch = arch;
    return revision ? from_project(farm, &moved, revision, cancel, error)
                    : from_its_revision(farm, &moved, cancel, error);
}

Target *target_of_failure(Farm *farm, const StoredFailure *failure, const Revision *revision,
                          Cancel *cancel, GError **error)
{
    if (stored_failure_is_build(failure)) {
        error_usage(error, "a failed build has no test to run; `farm builds make REV` tries it");
        return NULL;
    }
    if (!farm->project && (!failure->spec->job || (revision && revision->commit))) {
        error_usage(error, "there is no farm.toml here to say how %s is built and run",
                    failure->test);
        return NULL;
    }
    if (!revision)
        return as_it_failed(farm, failure, cancel, error);

    bool hunted = failure->commit == COMMIT_NONE && failure->spec->job && !revision->commit;
    if (hunted || !farm->project)
        return from_stored_job(farm, failure, revision->folder, cancel, error);
    return from_project(farm, failure, revision, cancel, error);
}
