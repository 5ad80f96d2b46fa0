/* Each value n of the knob is a point, and stands for the range FROM..n. A range with too many
 * values for that, such as that of 32-bit method hashes, is searched in rounds: each round tests
 * evenly spaced values, and the next searches the gap in which the failure starts. */
#include "controller/investigate/narrow/knob.h"

#include <inttypes.h>

#include "base/error.h"
#include "controller/investigate/bisect/driver.h"
#include "controller/investigate/steering.h"
#include "jobs/project/presets.h"

enum {
    MAX_POINTS_PER_ROUND = 4096,
    CERTAIN_CHECKS = 3, /* Runs that a certain failure gets, where one could mislead. */
};
static const int64_t largest_value = (int64_t)1 << 61;
static const double round_confidence = 0.995;

/* The runs for reproducing the failure, and for probing one value: as many as would give
 * this many hits without the knob. */
static const double reproduce_in_hits = 30;
static const double probe_in_hits = 8;

static const char both_ends[] =
    "it fails at both ends of the range, so the knob may have no effect";

static bool parse_number(const char *text, int64_t *number)
{
    bool hex = g_ascii_strncasecmp(text, "0x", 2) == 0;
    return g_ascii_string_to_signed(hex ? text + 2 : text, hex ? 16 : 10, -largest_value,
                                    largest_value, number, NULL);
}

static char *knob_setting(const Knob *knob, int64_t start, int64_t value)
{
    const struct {
        const char *name;
        int64_t value;
    } places[] = {{"n", value}, {"lo", MIN(start, value)}, {"hi", MAX(start, value)}};
    GString *text = g_string_new(knob->pattern);
    for (size_t i = 0; i < 2 * G_N_ELEMENTS(places); i++) {
        g_autofree char *place = g_strdup_printf(i % 2 ? "{%s:x}" : "{%s}", places[i / 2].name);
        g_autofree char *number =
            g_strdup_printf(i % 2 ? "%" PRIx64 : "%" PRId64, places[i / 2].value);
        g_string_replace(text, place, number, 0);
    }
    return g_string_free(text, FALSE);
}

bool knob_parse(const char *pattern, const char *range, Knob *knob, GError **error)
{
    *knob = (Knob){.pattern = pattern};
    g_auto(GStrv) ends = g_strsplit(range, "..", 2);
    if (g_strv_length(ends) != 2 || !parse_number(g_strstrip(ends[0]), &knob->from) ||
        !parse_number(g_strstrip(ends[1]), &knob->to) || knob->from == knob->to)
        return error_usage(
            error, "--range takes two different numbers within 2^61 of 0, as in 0..5000, not '%s'",
            range);
    g_autofree char *filled = knob_setting(knob, 0, 0);
    if (g_str_equal(filled, pattern))
        return error_usage(error, "--knob needs {n}, or {lo} and {hi}, where the number goes");
    return *pattern == '-' || (*pattern != '=' && strchr(pattern, '=')) ||
           error_usage(error, "--knob takes NAME=value, or an option that starts with a dash");
}

typedef struct {
    Prober prober;
    const Knob *knob;
    const KnobContext *context;
    int64_t first; /* This round's points go from here to `last` in equal strides. */
    int64_t last;
    int64_t stride;
    Target *target;
    Steering *steering;
    char *label; /* Of its runs. */
    int point;   /* The one that `target` and `steering` are for. */
    RunningMean run;
} KnobProber;

static void unload(KnobProber *prober)
{
    g_clear_pointer(&prober->steering, steering_free);
    g_clear_pointer(&prober->target, target_unref);
    g_clear_pointer(&prober->label, g_free);
    prober->point = -1;
}
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(KnobProber, unload)

static int64_t value_at(const KnobProber *prober, int point)
{
    int64_t value = prober->first + point * prober->stride;
    return prober->stride > 0 ? MIN(value, prober->last) : MAX(value, prober->last);
}

static void apply_setting(const Project *project, Job *job, char *setting)
{
    if (*setting == '-') {
        g_autoptr(GStrvBuilder) words = g_strv_builder_new();
        g_strv_builder_addv(words, (const char **)job->command);
        g_strv_builder_add(words, setting);
        g_strfreev(job->command);
        job->command = g_strv_builder_end(words);
    } else if (project) {
        g_auto(GStrv) spellings =
            presets_with_both_names(project->presets, (char *[]){setting, NULL});
        presets_merge(project->presets, &job->env, spellings);
    } else {
        g_auto(GStrv) pair = g_strsplit(setting, "=", 2);
        job->env = g_environ_setenv(job->env, pair[0], pair[1], TRUE);
    }
}

static bool load_value(KnobProber *prober, int64_t start, int64_t value, Cancel *cancel,
                       GError **error)
{
    const KnobContext *context = prober->context;
    g_autofree char *setting = knob_setting(prober->knob, start, value);
    Job *job = job_copy(context->target->job);
    apply_setting(context->farm->project, job, setting);
    unload(prober);
    prober->label = g_strconcat("trying ", setting, NULL);
    return (prober->target = target_vary(context->target, job, cancel, error)) &&
           (!context->steered ||
            (prober->steering = steering_for_cluster(context->farm, prober->target,
                                                     context->cluster, context->deadline, error)));
}

/* Another value needs another session, which costs about as much as a run or two. */
static void estimate_costs(Prober *base, BisectGraph *graph)
{
    const KnobProber *prober = (KnobProber *)base;
    graph->run_cost = running_mean_or(&prober->run, 1);
    graph->min_runs = MAX(loop_width(prober->context->farm->loop), 1);
    for (int i = 0; i < graph->count; i++)
        graph->points[i].cost = i == prober->point ? 0 : 2 * graph->min_runs * graph->run_cost;
}

static bool prepare(Prober *base, const ProbeTarget *probe, G_GNUC_UNUSED PrepareResult *prepared,
                    Cancel *cancel, GError **error)
{
    KnobProber *prober = (KnobProber *)base;
    if (probe->point != prober->point &&
        !load_value(prober, prober->knob->from, value_at(prober, probe->point), cancel, error))
        return false;
    prober->point = probe->point;
    return true;
}

static bool run(Prober *base, const TrialSpec *limits, Tally *tally, Cancel *cancel, GError **error)
{
    KnobProber *prober = (KnobProber *)base;
    TrialSpec spec = *limits;
    spec.target = prober->target;
    spec.planner = steering_planner(prober->steering);
    spec.cluster = prober->context->cluster;
    spec.purpose = PURPOSE_SHRINK;
    spec.deadline = prober->context->deadline;
    spec.label = prober->label;
    Micros started = clock_now();
    bool ran = trials_run(prober->context->farm, &spec, tally, cancel, error);
    running_mean_add(&prober->run, clock_now() - started, tally->hits + tally->passes);
    return ran;
}

static bool search_round(KnobProber *prober, BisectResult *result, Cancel *cancel, GError **error)
{
    const KnobContext *context = prober->context;
    int64_t length = ABS(prober->last - prober->first);
    int64_t stride = (length + MAX_POINTS_PER_ROUND - 1) / MAX_POINTS_PER_ROUND;
    int count = (int)((length + stride - 1) / stride) + 1;
    prober->stride = prober->last > prober->first ? stride : -stride;
    unload(prober);

    g_autofree int *parents = g_new(int, count);
    g_autofree BisectPoint *points = g_new(BisectPoint, count);
    for (int i = 0; i < count; i++) {
        parents[i] = i - 1;
        points[i] = (BisectPoint){.parents = &parents[i], .parent_count = i > 0};
    }
    BisectGraph graph = {.points = points,
                         .count = count,
                         .failing_end = count - 1,
                         .max_runs_to_reproduce =
                             (int64_t)(reproduce_in_hits * context->runs_per_hit),
                         .confidence = round_confidence};
    bisect_graph_set_priors(&graph);

    g_autofree char *key = g_strdup_printf("knob %s %s %" PRId64 " %" PRId64 " %" PRId64,
                                           context->target->job->key.hex, prober->knob->pattern,
                                           prober->knob->from, prober->first, prober->last);
    Bisection bisection = {
        .store = context->farm->store,
        .id = store_bisection_open(context->farm->store,
                                   &(BisectionKey){.key = key, .restart = true}, NULL, error),
        .graph = &graph,
        .prober = &prober->prober,
        .budget.time = context->deadline ? MAX(context->deadline - clock_now(), 1) : 0};
    return bisection.id && bisection_run(&bisection, result, cancel, error);
}

typedef enum {
    PROBE_UNKNOWN, /* Time ran out, or its runs ended in some other way. */
    PROBE_PASSES,
    PROBE_FAILS,
} ProbeResult;

/* Whether the failure comes with the range from START to VALUE. A certain one gets CHECKS runs. */
static bool probe(KnobProber *prober, int64_t start, int64_t value, int checks, ProbeResult *result,
                  Cancel *cancel, GError **error)
{
    const KnobContext *context = prober->context;
    TrialSpec limits = {.runs = context->certain ? checks
                                                 : (int64_t)(probe_in_hits * context->runs_per_hit),
                        .enough_hits = 1};
    Tally tally = {0};

    if (context->steered)
        limits = (TrialSpec){.runs = (int64_t)CERTAIN_CHECKS * STEERING_MOST_INCONCLUSIVE,
                             .enough_hits = 1,
                             .enough_passes = CERTAIN_CHECKS};
    bool ran = load_value(prober, start, value, cancel, error) &&
               run(&prober->prober, &limits, &tally, cancel, error);
    bool timed_out = context->deadline && clock_now() >= context->deadline;
    *result = tally.hits ? PROBE_FAILS : tally.passes && !timed_out ? PROBE_PASSES : PROBE_UNKNOWN;
    return ran;
}

static bool fails_alone(KnobProber *prober, int64_t value, bool *fails, Cancel *cancel,
                        GError **error)
{
    ProbeResult result = PROBE_UNKNOWN;
    bool ran = probe(prober, value, value, CERTAIN_CHECKS, &result, cancel, error);

    *fails = result == PROBE_FAILS;
    return ran;
}

STRUCT_TYPE(KnobResult, knob_result, FIELD(KnobResult, value), FIELD(KnobResult, setting),
            FIELD(KnobResult, confidence), FIELD(KnobResult, summary));

/* Takes SUMMARY. */
static KnobResult *no_value(char *summary)
{
    KnobResult *result = g_new0(KnobResult, 1);
    result->summary = summary;
    return result;
}

static bool is_a_range(const Knob *knob)
{
    return strstr(knob->pattern, "{lo") && strstr(knob->pattern, "{hi");
}

static KnobResult *describe_value(KnobProber *prober, int64_t value, double confidence,
                                  Cancel *cancel, GError **error)
{
    const Knob *knob = prober->knob;
    bool is_range = is_a_range(knob);
    bool alone = false;
    if (value == knob->from && !is_range)
        return no_value(g_strdup(both_ends));
    if (is_range && !fails_alone(prober, value, &alone, cancel, error))
        return NULL;

    char *setting = knob_setting(knob, alone ? value : knob->from, value);
    const char *how = alone      ? "it fails with only"
                      : is_range ? "it needs more than one item, and first fails with"
                                 : "it first fails with";
    KnobResult *result = g_new(KnobResult, 1);
    *result = (KnobResult){setting, value, confidence, g_strdup_printf("%s %s", how, setting)};
    return result;
}

static KnobProber prober_of(const Knob *knob, const KnobContext *context)
{
    return (KnobProber){.prober = {estimate_costs, prepare, run, NULL, STEERING_MOST_INCONCLUSIVE},
                        .knob = knob,
                        .context = context,
                        .first = knob->from,
                        .last = knob->to};
}

/* A range's first item may itself be to blame, but then its last item alone does not fail too. */
bool knob_check(const Knob *knob, const KnobContext *context, KnobResult **rejection,
                Cancel *cancel, GError **error)
{
    g_auto(KnobProber) prober = prober_of(knob, context);
    ProbeResult at_end = PROBE_UNKNOWN;
    bool at_both = false;

    if (!probe(&prober, knob->from, knob->to, CERTAIN_CHECKS, &at_end, cancel, error) ||
        (at_end == PROBE_FAILS && !fails_alone(&prober, knob->from, &at_both, cancel, error)) ||
        (at_both && is_a_range(knob) && !fails_alone(&prober, knob->to, &at_both, cancel, error)))
        return false;
    g_autofree char *setting = knob_setting(knob, knob->from, knob->to);
    if (at_both)
        *rejection = no_value(g_strdup(both_ends));
    else if (at_end != PROBE_FAILS)
        *rejection = no_value(g_strdup_printf(
            at_end == PROBE_PASSES ? "it does not fail with %s"
                                   : "no run with %s either passed or showed the failure",
            setting));
    return true;
}

/* One run settles each value for a certain failure. The last value that passed is tried again, in
 * case the knob has made the failure flaky. Sets FOUND unless it has, or a run settled nothing. */
static bool halve(KnobProber *prober, int64_t *value, bool *found, Cancel *cancel, GError **error)
{
    const Knob *knob = prober->knob;
    int64_t step = knob->to > knob->from ? 1 : -1, passing = knob->from - step;
    ProbeResult result = PROBE_PASSES;

    for (*value = knob->to; *value - passing != step && result != PROBE_UNKNOWN;) {
        int64_t middle = passing + (*value - passing) / 2;
        if (!probe(prober, knob->from, middle, 1, &result, cancel, error))
            return false;
        *(result == PROBE_FAILS ? value : &passing) = middle;
    }
    *found = result != PROBE_UNKNOWN;
    if (!*found || *value == knob->from)
        return true;
    bool ran = probe(prober, knob->from, passing, CERTAIN_CHECKS, &result, cancel, error);
    *found = result == PROBE_PASSES;
    return ran;
}

KnobResult *knob_search(const Knob *knob, const KnobContext *context, Cancel *cancel,
                        GError **error)
{
    g_auto(KnobProber) prober = prober_of(knob, context);
    int64_t halved = 0;
    bool found = false;

    if (context->certain && !halve(&prober, &halved, &found, cancel, error))
        return NULL;
    if (found)
        return describe_value(&prober, halved, round_confidence, cancel, error);
    for (double confidence = 1;;) {
        BisectResult round = {0};
        if (!search_round(&prober, &round, cancel, error))
            return NULL;
        confidence *= round.confidence;
        int64_t value = value_at(&prober, round.best);
        if ((round.verdict == BISECT_FOUND && ABS(prober.stride) == 1) ||
            (round.verdict == BISECT_NOT_IN_HISTORY && value == knob->from))
            return describe_value(&prober, value, confidence, cancel, error);
        if (round.verdict == BISECT_NOT_REPRODUCED) {
            g_autofree char *setting = knob_setting(knob, knob->from, prober.last);
            return no_value(g_strdup_printf("it does not fail with %s", setting));
        }
        if (round.verdict != BISECT_FOUND)
            return no_value(g_strdup_printf(
                "no one value was singled out; the likeliest are near %" PRId64, value));
        prober.last = value;
        prober.first = value_at(&prober, round.best - 1);
    }
}
