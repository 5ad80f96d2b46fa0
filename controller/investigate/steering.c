/* A search hands every run to the explorer. The pursuit of a cluster has a *guess*, which is the
 * recipe with its places found again, and an explorer aimed near it for when the guess is wrong.
 * One run near a bug says little, so only one pass in each *cycle* is reported as evidence: a cycle
 * is about as likely to show the bug as one run of a good recipe. */
#include "controller/investigate/steering.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "base/log.h"
#include "controller/investigate/repro_source.h"
#include "controller/run/stall_settings.h"
#include "controller/stalls/naming.h"

enum {
    SAVE_EVERY = 2 * MINUTE,
    SURE_CYCLE = 4,
    ROUGH_CYCLE = 8,
    BLIND_CYCLE = 16,
    LEARNING_RUNS = 2,
};

static const double users_aim_share = 0.9;
static const double clusters_aim_share = 0.15;
static const double readily_plain = 0.2;

struct Steering {
    Explorer *explorer; /* NULL if every run is the guess. */
    char *profile_path; /* Set for a search, which keeps what it learns. */
    Micros saved;
    GHashTable *clusters; /* Those that a search has seen. */

    ClusterId cluster;
    uint64_t seed;
    bool always_seed; /* Otherwise every other run has a fresh one. */
    GBytes *guess;    /* NULL for a plain run. */
    int guess_every;  /* 0 for never. */
    bool guess_lost;  /* The recipe's places are gone. */
    bool must_reach;  /* A pass of the guess is evidence only if it made all its stalls. */
    int cycle;
    int64_t runs;
    int passes; /* In this cycle. */
};

static Steering *steering_new(void)
{
    Steering *steering = g_new0(Steering, 1);
    steering->cycle = 1;
    steering->clusters = g_hash_table_new(NULL, NULL);
    return steering;
}

static void save(Steering *steering)
{
    g_autoptr(GError) error = NULL;

    steering->saved = clock_now();
    if (steering->profile_path && steering->runs > 0 &&
        !profile_save(explorer_profile(steering->explorer), steering->profile_path, &error))
        log_notice("what the search learned is not saved: %s", error->message);
}

void steering_free(Steering *steering)
{
    if (!steering)
        return;
    save(steering);
    explorer_free(steering->explorer);
    g_free(steering->profile_path);
    g_hash_table_unref(steering->clusters);
    g_clear_pointer(&steering->guess, g_bytes_unref);
    g_free(steering);
}

/* Known clusters draw a little of the search, which shows them in other cells. */
static bool aim_search(Farm *farm, Target *target, Explorer *explorer, GError **error)
{
    g_auto(ChaosSettings) settings = {0};
    g_autoptr(GPtrArray) names = g_ptr_array_new_null_terminated(1, g_free, true);

    if (!chaos_settings_read(farm->project, &settings, error))
        return false;
    GStrv wanted = farm->options.aim ? farm->options.aim : settings.aim;
    if (wanted && wanted[0]) {
        explorer_aim(explorer, aim_new(target->job, (const char *const *)wanted, true),
                     users_aim_share);
        return true;
    }
    g_autoptr(GArray) failures = store_open_failures(farm->store, target->test, error);
    if (!failures)
        return false;
    each_record (FailureId, id, failures) {
        g_autoptr(StoredFailure) failure = store_failure(farm->store, *id, NULL);
        if (failure)
            aim_names_of(failure->evidence, 6, names);
    }
    if (names->len > 0)
        explorer_aim(explorer, aim_new(target->job, (const char *const *)names->pdata, false),
                     clusters_aim_share);
    return true;
}

Steering *steering_search(Farm *farm, Target *target, GError **error)
{
    g_autoptr(Steering) steering = steering_new();

    steering->saved = clock_now();
    steering->profile_path = repro_source_profile_path(farm, target);
    steering->explorer = explorer_new(profile_load(steering->profile_path), target->job);
    return aim_search(farm, target, steering->explorer, error) ? g_steal_pointer(&steering) : NULL;
}

/* Existing binaries and local builds can change under one name. */
static bool is_unchanged(const Job *job, const char *path, uint32_t identity)
{
    g_autofree char *host_path = aim_host_path(job, path);
    g_auto(Fd) fd = open(host_path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    uint8_t head[MODULE_HEAD] = {0};
    struct stat status;

    return fd >= 0 && fstat(fd, &status) == 0 && read(fd, head, sizeof head) > 0 &&
           module_identity(head, status.st_size) == identity;
}

static bool recipe_fits(const Recipe *recipe, const Target *target)
{
    size_t i;
    const json_t *stall;

    json_array_foreach (recipe->stalls, i, stall)
        if (json_get_int(stall, "identity") >= MODULE_FIRST_FILE &&
            !is_unchanged(target->job, json_get_text(stall, "module"),
                          json_get_int(stall, "identity")))
            return false;
    return recipe->cell == target->cell && recipe->commit == target->commit;
}

static GBytes *replay_of(const SteeredRun *take)
{
    g_autoptr(Script) script = script_of_holds(take);
    g_autoptr(StallPlan) plan = script_plan(script);
    return script->holds->len > 0 ? stall_plan_encode(plan) : NULL;
}

static Carried carry_recipe(Steering *steering, const Recipe *recipe, const TrialContext *context)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(recipe->plan, NULL);
    Profile *profile = explorer_profile(steering->explorer);
    Naming naming = {context->target->job, profile, profile->modules, context->cancel};
    Carried carried = plan ? naming_carry(&naming, recipe->stalls, plan) : CARRIED_NOT;

    if (carried != CARRIED_NOT)
        steering->guess = stall_plan_encode(plan);
    return carried;
}

/* Learns this build, aims at the quarry, and makes the best guess that it can. */
static bool close_in(Steering *steering, const ReproSource *source, const TrialContext *context,
                     GError **error)
{
    const Recipe *recipe = source->recipe;

    steering->explorer = repro_source_explorer(source, context->farm, context->target);
    for (int i = 0; i < LEARNING_RUNS; i++)
        if (!attempt_learn(context, steering->explorer, error))
            return false;
    explorer_await_aim(steering->explorer);

    if (recipe && recipe->plan) {
        Carried carried = carry_recipe(steering, recipe, context);
        bool reliable = recipe_is_reliable(recipe);
        steering->cycle = carried == CARRIED_SURELY && reliable ? SURE_CYCLE
                          : carried == CARRIED_NOT              ? BLIND_CYCLE
                                                                : ROUGH_CYCLE;
        steering->guess_lost = carried == CARRIED_NOT;
        steering->guess_every = steering->guess_lost ? 0 : reliable ? steering->cycle : 2;
        return true;
    }
    /* With no recipe, the guess is the failure's own run, whose places hold in its own build. */
    g_autoptr(SteeredRun) take = steered_run_new(source->failure->spec, source->failure->trace);
    if (take && context->target->commit == source->failure->commit)
        steering->guess = replay_of(take);
    steering->guess_every = steering->guess || !take ? 3 : 0;
    return true;
}

static bool comes_plain(Farm *farm, const ReproSource *source, bool *plain, GError **error)
{
    double rate = 0;

    if (source->recipe && (source->recipe->plan || recipe_is_reliable(source->recipe))) {
        *plain = !source->recipe->plan;
        return true;
    }
    if (!store_plain_rate(farm->store, source->failure->cluster, source->failure->cell, &rate,
                          error))
        return false;
    *plain = rate >= readily_plain;
    return true;
}

static Steering *pursue(Farm *farm, Target *target, ClusterId cluster, bool must_search,
                        GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    g_autoptr(Steering) steering = steering_new();
    bool plain = false;

    if (!source || !comes_plain(farm, source, &plain, error))
        return NULL;
    const Recipe *recipe = source->recipe;
    steering->cluster = cluster;
    steering->seed = recipe ? recipe->seed : source->failure->spec->seed;
    steering->guess_every = 1;
    if (plain || !target->job || !target->abilities.stalls || !farm_uses_chaos(farm))
        return g_steal_pointer(&steering);
    if (!must_search && recipe && recipe_is_reliable(recipe) && recipe_fits(recipe, target)) {
        steering->guess = g_bytes_ref(recipe->plan);
        return g_steal_pointer(&steering);
    }
    TrialContext context = {farm, target, cluster, steering->seed, .cancel = farm->cancel};
    return close_in(steering, source, &context, error) ? g_steal_pointer(&steering) : NULL;
}

Steering *steering_for_cluster(Farm *farm, Target *target, ClusterId cluster, GError **error)
{
    return pursue(farm, target, cluster, false, error);
}

Steering *steering_pursue(Farm *farm, Target *target, ClusterId cluster, Pursuit pursuit,
                          GError **error)
{
    Steering *steering = pursue(farm, target, cluster, pursuit == PURSUE_NEARBY, error);
    if (!steering)
        return NULL;
    steering->cycle = 1;
    steering->always_seed = steering->must_reach = pursuit == PURSUE_RECIPE;
    if (steering->explorer)
        steering->guess_every = pursuit == PURSUE_RECIPE;
    return steering;
}

StoredFailure *steering_origin(Farm *farm, ClusterId cluster, GError **error)
{
    g_autoptr(ReproSource) source = repro_source_load(farm, cluster, error);
    return source ? g_steal_pointer(&source->failure) : NULL;
}

void steering_next(Steering *steering, RunSpec *spec)
{
    int64_t run = steering->runs++;
    bool guesses = steering->guess_every && run % steering->guess_every == 0;

    if (!guesses)
        explorer_next(steering->explorer, spec);
    else if (steering->guess)
        spec->stalls = g_bytes_ref(steering->guess);

    /* The failure may need its seed; but on other code, the same bug may need another. */
    if (steering->cluster &&
        (steering->always_seed || spec->purpose == PURPOSE_REPRO || (guesses && steering->guess) ||
         (run % 2 == 0 && spec->purpose != PURPOSE_BISECT)))
        spec->seed = steering->seed;
}

static bool made_all_stalls(const SteeredRun *take)
{
    guint steps = 0, holds = 0;

    each_record (StallEvent, event, take->trace->events) {
        steps += event->step != NO_STEP;
        holds += event->kind != EVENT_PASSED;
    }
    return holds > 0 && steps == take->plan->steps->len;
}

/* Only for repro: elsewhere it would make a build that has failed once look far worse than one that
 * has not yet, and those are compared. */
static void adopt(Steering *steering, const RunSpec *spec, const RunResult *result, bool hit)
{
    bool guessed = spec->stalls == steering->guess;
    g_autoptr(SteeredRun) take = hit && !guessed ? steered_run_new(spec, result->trace) : NULL;
    GBytes *replay = take ? replay_of(take) : NULL;

    if (replay) {
        g_clear_pointer(&steering->guess, g_bytes_unref);
        steering->guess = replay;
    }
    if (replay || guessed)
        steering->guess_every = hit ? 1 : MIN(steering->guess_every + 1, 3);
}

static bool is_news(Steering *steering, const RunCompletion *completion)
{
    bool news = false;

    if (steering->cluster)
        return completion_has_cluster(completion, steering->cluster);
    for (guint i = 0; completion->clusters && i < completion->clusters->len; i++)
        news |=
            g_hash_table_add(steering->clusters,
                             GSIZE_TO_POINTER(g_array_index(completion->clusters, ClusterId, i)));
    return news;
}

bool steering_observe(Steering *steering, const RunSpec *spec, const RunCompletion *completion)
{
    const RunResult *result = completion->report ? &completion->report->result : NULL;
    bool news = result && is_news(steering, completion);
    bool guessed = spec->stalls == steering->guess;
    bool telling = result != NULL;

    if (!guessed && steering->explorer) {
        telling = explorer_observe(steering->explorer, spec, result, news);
    } else if (result && steering->must_reach && (spec->stalls || steering->guess_lost)) {
        g_autoptr(SteeredRun) take = steered_run_new(spec, result->trace);
        telling = take && made_all_stalls(take);
    }
    if (result && steering->cluster && steering->explorer && spec->purpose == PURPOSE_REPRO)
        adopt(steering, spec, result, news);
    if (steering->profile_path && clock_now() - steering->saved > SAVE_EVERY)
        save(steering);

    if (!telling || !result || result->outcome != OUTCOME_PASS)
        return telling;
    steering->passes = (steering->passes + 1) % steering->cycle;
    return steering->passes == 0;
}
