#include "controller/investigate/narrow/narrow.h"

#include "base/error.h"
#include "base/list.h"
#include "controller/investigate/steering.h"
#include "jobs/project/presets.h"

enum {
    BASELINE_HITS = 10, /* If no run passes before these, the failure is called certain. */
    MAX_BASELINE_RUNS = 3000,
    /* Without each setting, the test gets the runs that should give EXPECTED_HITS. The setting is
     * dropped if HITS_TO_DROP come, as they nearly always do if it makes no difference. */
    HITS_TO_DROP = 4,
    EXPECTED_HITS = 14,
    /* The same for a certain failure, or a steered one, whose passes each stand for a search. */
    SURE_HITS_TO_DROP = 2,
    SURE_PASSES = 3,
};

/* One thing that can be left out: a variable, an item of a list in one, or an option. */
typedef struct {
    char *variable; /* NULL for an option. */
    GStrv words;    /* The value, or the option and its values. */
    bool dropped;
} Setting;

typedef struct {
    Farm *farm;
    const StoredFailure *failure;
    Target *target; /* With the settings that are left. */
    bool steered;
    Tally baseline;
    Micros deadline;
    Cancel *cancel;
} Narrowing;

const char *repeatability_name(Repeatability repeatability)
{
    static const char *const names[REPEATABILITY_COUNT] = {
        [REPEATS_ALWAYS] = "certain",
        [REPEATS_SOMETIMES] = "flaky",
        [REPEATS_NEVER] = "not-reproduced",
    };
    return names[repeatability];
}

const char *setting_effect_name(SettingEffect effect)
{
    static const char *const names[EFFECT_COUNT] = {
        [EFFECT_NEEDED] = "needed",
        [EFFECT_HELPS] = "helps",
        [EFFECT_NONE] = "none",
        [EFFECT_UNKNOWN] = "unknown",
    };
    return names[effect];
}

STRUCT_TYPE(SettingResult, setting_result, FIELD(SettingResult, setting),
            ENUM_FIELD(SettingResult, effect, setting_effect_name, EFFECT_COUNT),
            FIELD(SettingResult, hits), FIELD(SettingResult, runs));

STRUCT_TYPE(NarrowResult, narrow_result, FIELD(NarrowResult, cluster, .as_id = true),
            FIELD(NarrowResult, cell),
            ENUM_FIELD(NarrowResult, repeatability, repeatability_name, REPEATABILITY_COUNT,
                       .key = "kind"),
            FIELD(NarrowResult, hits), FIELD(NarrowResult, runs), FIELD(NarrowResult, stalls),
            FIELD(NarrowResult, interrupted, .omit_if_zero = true),
            LIST_FIELD(NarrowResult, settings, setting_result_type),
            STRUCT_FIELD(NarrowResult, knob, KnobResult, knob_result_type, .omit_if_zero = true));

json_t *narrow_result_to_json(const NarrowResult *result)
{
    json_t *json = struct_to_json(&narrow_result_type, result);
    /* 0 is a value like any other, so the field's table cannot tell that none was found. */
    if (result->knob && !result->knob->setting)
        json_object_set_new(json_object_get(json, "knob"), "value", json_null());
    return json;
}

static void setting_free(Setting *setting)
{
    g_free(setting->variable);
    g_strfreev(setting->words);
    g_free(setting);
}

static void add_setting(GPtrArray *settings, const char *variable, char **words, size_t count)
{
    Setting *setting = g_new0(Setting, 1);
    setting->variable = g_strdup(variable);
    setting->words = g_new0(char *, count + 1);
    for (size_t i = 0; i < count; i++)
        setting->words[i] = g_strdup(words[i]);
    g_ptr_array_add(settings, setting);
}

static GPtrArray *settings_of(const Presets *presets, const Config *config)
{
    GPtrArray *settings = list_new(setting_free);
    for (char **entry = config->env; entry && *entry; entry++) {
        g_auto(GStrv) pair = g_strsplit(*entry, "=", 2);
        const char *separator = *pair[1] ? presets_separator(presets, pair[0]) : NULL;
        g_auto(GStrv) items = separator ? g_strsplit(pair[1], separator, -1) : NULL;
        for (char **item = items ?: pair + 1; *item; item++)
            add_setting(settings, pair[0], item, 1);
    }
    for (char **word = config->args; word && *word;) {
        size_t count = 1;
        while (**word == '-' && word[count] && *word[count] != '-')
            count++;
        add_setting(settings, NULL, word, count);
        word += count;
    }
    return settings;
}

static char *setting_text(const Setting *setting)
{
    return setting->variable ? g_strconcat(setting->variable, "=", setting->words[0], NULL)
                             : g_strjoinv(" ", setting->words);
}

/* CELL with only the settings that are not dropped. */
static Target *target_with(const Narrowing *narrowing, Cell cell, const GPtrArray *settings,
                           GError **error)
{
    g_auto(GStrv) env = g_new0(char *, 1);
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    each_in (const Setting, setting, settings) {
        g_autofree char *text = setting_text(setting);
        if (!setting->dropped && setting->variable)
            presets_merge(narrowing->farm->project->presets, &env, (char *[]){text, NULL});
        else if (!setting->dropped)
            g_strv_builder_addv(words, (const char **)setting->words);
    }
    g_auto(GStrv) args = g_strv_builder_end(words);
    Config config = *cell.config;
    config.env = env;
    config.args = args;
    cell.config = &config;
    const Target *whole = narrowing->target;
    Target *target = target_new(narrowing->farm, &cell, whole->product, &whole->job->engine,
                                narrowing->cancel, error);
    if (target)
        target->timeout = whole->timeout;
    return target;
}

static bool has_time(const Narrowing *narrowing)
{
    return !narrowing->deadline || clock_now() < narrowing->deadline;
}

static bool is_certain(const Narrowing *narrowing)
{
    const Tally *baseline = &narrowing->baseline;
    return !narrowing->steered && !baseline->passes && baseline->hits >= BASELINE_HITS;
}

/* LIMITS has the counts and the label. */
static bool measure(const Narrowing *narrowing, Target *target, TrialSpec limits, Tally *tally,
                    GError **error)
{
    ClusterId cluster = narrowing->failure->cluster;
    g_autoptr(Steering) steering = NULL;
    if (narrowing->steered && !(steering = steering_for_cluster(narrowing->farm, target, cluster,
                                                                narrowing->deadline, error)))
        return false;
    limits.target = target;
    limits.purpose = PURPOSE_SHRINK;
    limits.cluster = cluster;
    limits.planner = steering_planner(steering);
    limits.deadline = narrowing->deadline;
    return trials_run(narrowing->farm, &limits, tally, narrowing->cancel, error);
}

/* Plain runs first: a failure is only certain if it needs neither stalls nor a particular seed. */
static bool measure_baseline(Narrowing *narrowing, GError **error)
{
    Tally *tally = &narrowing->baseline;
    TrialSpec limits = {.runs = BASELINE_HITS, .label = "measuring how often it fails"};

    if (!measure(narrowing, narrowing->target, limits, tally, error))
        return false;
    if (tally->hits >= BASELINE_HITS || !has_time(narrowing))
        return true;
    narrowing->steered =
        narrowing->failure->spec->stalls && farm_uses_chaos(narrowing->farm) && !tally->hits;
    if (narrowing->steered)
        *tally = (Tally){0};
    limits.runs = MAX_BASELINE_RUNS;
    limits.enough_hits = BASELINE_HITS - tally->hits;
    return measure(narrowing, narrowing->target, limits, tally, error);
}

/* For the runs without one setting. */
static TrialSpec limits_without(const Narrowing *narrowing)
{
    const Tally *baseline = &narrowing->baseline;

    if (is_certain(narrowing))
        return (TrialSpec){.runs = SURE_PASSES, .enough_hits = SURE_HITS_TO_DROP};
    if (narrowing->steered)
        return (TrialSpec){.runs = (int64_t)SURE_PASSES * STEERING_MOST_INCONCLUSIVE,
                           .enough_hits = SURE_HITS_TO_DROP,
                           .enough_passes = SURE_PASSES};
    return (TrialSpec){.runs = EXPECTED_HITS * tally_runs(baseline) / baseline->hits,
                       .enough_hits = HITS_TO_DROP};
}

static SettingEffect effect_of(const Tally *without, const TrialSpec *limits)
{
    bool finished = tally_runs(without) >= limits->runs ||
                    (limits->enough_passes && without->passes >= limits->enough_passes);

    if (without->hits >= limits->enough_hits)
        return EFFECT_NONE;
    if (!finished || !without->passes)
        return EFFECT_UNKNOWN;
    return without->hits ? EFFECT_HELPS : EFFECT_NEEDED;
}

static bool try_without(Narrowing *narrowing, Cell cell, const GPtrArray *settings,
                        Setting *setting, GPtrArray *results, GError **error)
{
    g_autofree char *text = setting_text(setting);
    g_autofree char *label = g_strconcat("trying without ", text, NULL);
    setting->dropped = true;
    g_autoptr(Target) target = target_with(narrowing, cell, settings, error);
    TrialSpec limits = limits_without(narrowing);
    Tally tally = {0};
    limits.label = label;
    if (!target ||
        (target->job && has_time(narrowing) && !measure(narrowing, target, limits, &tally, error)))
        return false;

    setting->dropped = tally.hits >= limits.enough_hits;
    if (setting->dropped) {
        target_unref(narrowing->target);
        narrowing->target = g_steal_pointer(&target);
    }
    SettingResult *result = struct_list_add(&setting_result_type, results);
    *result = (SettingResult){g_steal_pointer(&text), effect_of(&tally, &limits), tally.hits,
                              tally_runs(&tally)};
    return true;
}

/* A setting that is dropped stays out while the next ones are tried. A program from `farm hunt` has
 * no settings. */
static bool drop_settings(Narrowing *narrowing, GPtrArray *results, GError **error)
{
    const StoredFailure *failure = narrowing->failure;
    const Product *product = narrowing->target->product;
    Project *project = narrowing->farm->project;
    Cell cell;
    if (!product || !matrix_find(project, failure->test, failure->arch, failure->config,
                                 failure->flavour, &product->files, &cell, NULL))
        return true;
    g_autoptr(GPtrArray) settings = settings_of(project->presets, cell.config);
    each_in (Setting, setting, settings)
        if (!try_without(narrowing, cell, settings, setting, results, error))
            return false;
    return true;
}

/* The target is made from farm.toml if that still has the cell, because a stored job does not say
 * which of its variables and options are stress settings. */
static Target *first_target(Farm *farm, const StoredFailure *failure, Cancel *cancel,
                            GError **error)
{
    g_autoptr(Commit) commit = NULL;
    if (failure->sha && farm->builder &&
        !(commit = repo_resolve(builder_repo(farm->builder), failure->sha, error)))
        return NULL;
    g_autoptr(Target) target = NULL;
    if (farm->project && (commit || failure->build_folder || !farm->builder)) {
        Variant variant = {failure->arch, matrix_flavour(farm->project, failure->flavour)};
        Revision revision = {commit, failure->build_folder, true};
        g_autoptr(Product) product =
            variant.flavour ? product_get(farm, &revision, variant, cancel, NULL) : NULL;
        target = product ? target_on_product(farm, failure, product, cancel, NULL) : NULL;
    }
    return target && target->job ? g_steal_pointer(&target)
                                 : target_of_failure(farm, failure, NULL, cancel, error);
}

static NarrowResult *describe_baseline(const Narrowing *narrowing)
{
    const Tally *tally = &narrowing->baseline;
    bool certain = is_certain(narrowing);
    NarrowResult *result = g_new(NarrowResult, 1);
    *result = (NarrowResult){.cluster = narrowing->failure->cluster,
                             .cell = g_strdup(narrowing->target->name),
                             .repeatability = certain       ? REPEATS_ALWAYS
                                              : tally->hits ? REPEATS_SOMETIMES
                                                            : REPEATS_NEVER,
                             .hits = tally->hits,
                             .runs = tally_runs(tally),
                             .stalls = narrowing->steered,
                             .settings = struct_list_new(&setting_result_type)};
    return result;
}

/* The knob's ends are tried before the settings, so that a mistaken one is soon known. */
static bool narrow_further(Narrowing *narrowing, const Knob *knob, NarrowResult *result,
                           GError **error)
{
    const Tally *baseline = &narrowing->baseline;
    KnobContext context = {.farm = narrowing->farm,
                           .target = narrowing->target,
                           .cluster = narrowing->failure->cluster,
                           .steered = narrowing->steered,
                           .certain = is_certain(narrowing),
                           .runs_per_hit = (double)tally_runs(baseline) / baseline->hits,
                           .deadline = narrowing->deadline};

    if (knob && !knob_check(knob, &context, &result->knob, narrowing->cancel, error))
        return false;
    if (result->knob)
        return true;
    if (!drop_settings(narrowing, result->settings, error))
        return false;
    context.target = narrowing->target;
    return !knob || (result->knob = knob_search(knob, &context, narrowing->cancel, error));
}

static NarrowResult *narrow(Narrowing *narrowing, const Knob *knob, GError **error)
{
    bool ran = measure_baseline(narrowing, error);
    g_autoptr(NarrowResult) result = describe_baseline(narrowing);

    ran = ran && (!result->hits || narrow_further(narrowing, knob, result, error));
    result->interrupted = !ran && cancel_is_set(narrowing->cancel);
    if (result->interrupted)
        g_clear_error(error);
    return ran || result->interrupted ? g_steal_pointer(&result) : NULL;
}

NarrowResult *narrow_cluster(Farm *farm, ClusterId cluster, const NarrowOptions *options,
                             Cancel *cancel, GError **error)
{
    g_autoptr(StoredFailure) failure = repro_source_failure(farm, cluster, error);
    Narrowing narrowing = {.farm = farm,
                           .failure = failure,
                           .target = failure ? first_target(farm, failure, cancel, error) : NULL,
                           .deadline = options->budget ? clock_now() + options->budget : 0,
                           .cancel = cancel};
    NarrowResult *result = NULL;
    if (narrowing.target && !narrowing.target->job)
        error_fail(error, "%s cannot be run again: %s", narrowing.target->name,
                   narrowing.target->untested);
    else if (narrowing.target)
        result = narrow(&narrowing, options->knob, error);
    target_unref(narrowing.target);
    return result;
}
