#include "controller/model/cross_check.h"

#include <math.h>

#include "base/stats.h"
#include "base/units.h"

/* A race can be far rarer on another engine and still be real. So the passes there must rule out a
 * rate RARER_BY times below the lower bound of its rate on the first engine. RISK is the chance of
 * error that is accepted. */
#define RARER_BY 10.0
#define RISK 0.01

static const char *verdict_name(CrossCheckVerdict verdict)
{
    static const char *const names[CROSS_CHECK_VERDICT_COUNT] = {
        [CROSS_CHECK_CONFIRMED] = "confirmed",
        [CROSS_CHECK_EMULATION_ONLY] = "emulation-only",
        [CROSS_CHECK_UNKNOWN] = "unknown",
    };
    return names[verdict];
}

STRUCT_TYPE(CrossCheck, cross_check, FIELD(CrossCheck, cell),
            ENUM_FIELD(CrossCheck, engine, engine_kind_name, ENGINE_COUNT), FIELD(CrossCheck, hits),
            FIELD(CrossCheck, passes), FIELD(CrossCheck, others), FIELD(CrossCheck, control_hits),
            FIELD(CrossCheck, control_runs), FIELD(CrossCheck, problem));

STRUCT_TYPE(CrossCheckResult, cross_check_result,
            STRUCT_FIELD(CrossCheckResult, check, CrossCheck, cross_check_type, .flat = true,
                         .omit_if_zero = true),
            ENUM_FIELD(CrossCheckResult, verdict, verdict_name, CROSS_CHECK_VERDICT_COUNT),
            FIELD(CrossCheckResult, summary));

/* A run that fails in another way may be the same bug under another signature, so there must be
 * very few of those. */
bool cross_check_is_emulation_only(const CrossCheck *check)
{
    double least = stats_interval(check->control_hits, check->control_runs).low / RARER_BY;
    return check->hits == 0 && check->control_hits > 1 &&
           (double)check->others <= RISK * (double)check->passes &&
           (double)check->passes * log1p(-least) <= log(RISK);
}

bool cross_check_engines_confirm(unsigned engines)
{
    return engines & 1U << ENGINE_NATIVE || __builtin_popcount(engines) > 1;
}

static const char *engine_phrase(EngineKind engine)
{
    return engine == ENGINE_NATIVE ? "natively" : "in a virtual machine";
}

static char *describe_counts(const char *start, const CrossCheck *check)
{
    g_autofree char *others =
        g_strdup_printf(" and %s ended in other ways", units_count(check->others).text);
    g_autofree char *control = g_strdup_printf(
        "while %s of %s plain runs showed it under emulation",
        units_count(check->control_hits).text, units_count(check->control_runs).text);
    return g_strdup_printf(
        "%s: %s runs passed %s%s, %s", start, units_count(check->passes).text,
        engine_phrase(check->engine), check->others ? others : "",
        check->control_runs ? control : "but its rate under emulation is not yet measured");
}

static char *describe_unknown(const CrossCheck *check)
{
    if (check && check->problem)
        return g_strconcat("not yet confirmed: ", check->problem, NULL);
    if (check && check->passes + check->others)
        return describe_counts("not yet confirmed", check);
    return g_strdup("not yet confirmed: `farm confirm` retries it on a second engine");
}

CrossCheckResult *cross_check_result_new(unsigned engines, CrossCheck *check, bool needs_reordering)
{
    CrossCheckResult *result = g_new(CrossCheckResult, 1);
    bool retry_failed = check && check->hits;

    result->check = check;
    if (retry_failed || cross_check_engines_confirm(engines)) {
        EngineKind seen_on = engines & 1U << ENGINE_NATIVE ? ENGINE_NATIVE : ENGINE_LIBVIRT;
        result->verdict = CROSS_CHECK_CONFIRMED;
        result->summary = g_strdup_printf("confirmed: it fails %s",
                                          engine_phrase(retry_failed ? check->engine : seen_on));
    } else if (needs_reordering) {
        result->verdict = CROSS_CHECK_UNKNOWN;
        result->summary =
            g_strdup("not yet confirmed: it needs accesses to be reordered, so only a "
                     "native worker of its architecture can confirm it");
    } else if (check && cross_check_is_emulation_only(check)) {
        result->verdict = CROSS_CHECK_EMULATION_ONLY;
        result->summary = describe_counts("seen only under emulation", check);
    } else {
        result->verdict = CROSS_CHECK_UNKNOWN;
        result->summary = describe_unknown(check);
    }
    return result;
}
