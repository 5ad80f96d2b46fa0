/* A search's plan holds threads by rules. Its run's trace is turned into a script that lists those
 * holds one by one, and then parts of the script are left out for as long as the run still fails.
 * The rules also shorten holds that wait in vain, so the script may be a different run and pass. In
 * that case the rules themselves are cut down first. */
#include "controller/investigate/minimize.h"

#include "controller/investigate/timeouts.h"

enum {
    FEW_HOLDS = 6
};

typedef struct {
    Checker *checker;
    const Profile *profile;
    SteeredRun **run;
    Script *script; /* Of that run; NULL while it is still the first. */
} Minimizer;

/* Takes SCRIPT. */
static bool try_script(Minimizer *minimizer, Script *script)
{
    g_autoptr(StallPlan) plan = script_plan(script);

    timeouts_watch(plan);
    minimizer->checker->phase = "shrinking its stalls";
    minimizer->checker->seed = (*minimizer->run)->seed;
    if (checker_try_plan(minimizer->checker, plan, minimizer->run) != CHECK_HIT) {
        script_free(script);
        return false;
    }
    script_free(minimizer->script);
    minimizer->script = script;
    return true;
}

/* Takes CUT, which is WHOLE with less in it. */
static bool try_cut(Minimizer *minimizer, const Script *whole, Script *cut)
{
    if (cut->holds->len > 0 && cut->holds->len < whole->holds->len)
        return try_script(minimizer, cut);
    script_free(cut);
    return false;
}

static const ProfileSite *site_of(const Profile *profile, const Hold *hold)
{
    return profile_site(profile, hold->point.place - hold->point.after);
}

/* The holds in the functions of the failure's stacks, and at what shares memory with them. */
static Script *near_the_failure(const Profile *profile, const Script *script)
{
    g_autoptr(GPtrArray) near = g_ptr_array_new();
    Script *cut = script_copy(script);

    each_record (Hold, hold, script->holds) {
        const ProfileSite *site = site_of(profile, hold);
        if (site && (site->flags & SITE_AIMED) && !g_ptr_array_find(near, site, NULL))
            profile_peers(profile, site, NULL, near);
    }
    records_keep(Hold, hold, cut->holds, g_ptr_array_find(near, site_of(profile, hold), NULL));
    return cut;
}

/* The holds in a library that the user has loaded into a runtime. */
static Script *in_user_library(const Profile *profile, const Script *script)
{
    Script *cut = script_copy(script);

    records_keep(Hold, hold, cut->holds,
                 site_of(profile, hold) && site_of(profile, hold)->flags & SITE_ADDED);
    return cut;
}

/* Good guesses come first, since the budget may allow a slow test only a few runs. */
static void cut_by_guesses(Minimizer *minimizer)
{
    if (!minimizer->script->by_rule)
        try_cut(minimizer, minimizer->script, script_switches(minimizer->script));
    if (minimizer->script->holds->len > FEW_HOLDS)
        try_cut(minimizer, minimizer->script,
                near_the_failure(minimizer->profile, minimizer->script));
    guint count = minimizer->script->holds->len;
    if (count > 2 * FEW_HOLDS)
        try_cut(minimizer, minimizer->script,
                script_without(minimizer->script, 0, count - FEW_HOLDS));
}

/* Leaves out each stretch of SIZE holds in turn. */
static void cut_stretches(Minimizer *minimizer, guint size)
{
    for (guint at = 0; at < minimizer->script->holds->len && checker_can_run(minimizer->checker);) {
        if (!try_cut(minimizer, minimizer->script, script_without(minimizer->script, at, size)))
            at += size;
    }
}

static void cut_down(Minimizer *minimizer)
{
    cut_by_guesses(minimizer);
    for (guint size = minimizer->script->holds->len; size > 1;) {
        size = (MIN(size, minimizer->script->holds->len) + 1) / 2;
        cut_stretches(minimizer, size);
    }
}

/* A hold that joined another is best named by that one, which carries over to other builds. Naming
 * it by its own visit is closer to the run that failed. */
static bool try_own_holds(Minimizer *minimizer)
{
    g_autoptr(Script) holds = script_of_holds(*minimizer->run);
    bool any_followed = false;

    if (try_cut(minimizer, holds, in_user_library(minimizer->profile, holds)) ||
        try_script(minimizer, script_copy(holds)))
        return true;
    each_record (Hold, hold, holds->holds) {
        any_followed |= hold->event.followed;
        hold->event.followed = false;
    }
    return any_followed && try_script(minimizer, g_steal_pointer(&holds));
}

bool minimize_holds(Checker *checker, SteeredRun **run)
{
    Minimizer minimizer = {checker, explorer_profile(checker->explorer), run, NULL};
    bool listed = try_own_holds(&minimizer);

    if (!listed) {
        minimizer.script = script_of_rules(*run);
        guint rules = minimizer.script->holds->len;
        cut_down(&minimizer);
        listed = minimizer.script->holds->len < rules && try_own_holds(&minimizer);
    }
    if (listed)
        cut_down(&minimizer);
    script_free(minimizer.script);
    return listed;
}

bool minimize_to_nothing(Checker *checker, SteeredRun **run)
{
    Minimizer minimizer = {checker, explorer_profile(checker->explorer), run, NULL};
    Script *script = script_of_holds(*run);

    g_array_set_size(script->holds, 0);
    bool fails = try_script(&minimizer, script);
    script_free(minimizer.script);
    return fails;
}
