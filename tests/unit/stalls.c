/* Plans, traces and profiles; and the plugin itself, under plans written out by hand. */
#include <string.h>

#include "base/list.h"
#include "controller/investigate/verify.h"
#include "controller/search/cell_tuning.h"
#include "controller/stalls/relocate.h"
#include "controller/stalls/script.h"
#include "controller/stalls/starts.h"
#include "controller/stalls/strategy.h"
#include "tests/support/runner_fixture.h"
#include "tests/support/support.h"
#include "triage/core/symbols.h"

static StallPlan *plan_with_limits(void)
{
    StallPlan *plan = stall_plan_new();
    plan->header = (PlanHeader){.run_ahead = SECOND, .budget = MINUTE, .wall_limit = MINUTE};
    return plan;
}

static void test_plan_keeps_its_steps(void)
{
    g_autoptr(StallPlan) plan = plan_with_limits();

    stall_plan_add_step(plan, (PlanPoint){.place = 900}, (PlanStep){.visit = 1, .cue = NO_STEP});
    stall_plan_add_step(plan, (PlanPoint){.place = 800}, (PlanStep){.visit = 2, .cue = 0});
    for (Place place = 0; place < 2 * (Place)MAX_POINTS; place++)
        stall_plan_add(plan, (PlanPoint){.place = place / 2 * 2 + 1, .role = ROLE_LEAD});
    stall_plan_add_step(plan, (PlanPoint){.place = UINT64_MAX}, (PlanStep){.cue = NO_STEP});

    g_autoptr(GBytes) bytes = stall_plan_encode(plan);
    g_autoptr(StallPlan) back = stall_plan_decode(bytes, NULL);
    const Place places[] = {900, 800, UINT64_MAX};
    g_assert_cmpuint(back->points->len, ==, MAX_POINTS);
    for (guint i = 0; i < G_N_ELEMENTS(places); i++)
        g_assert_cmpuint(stall_plan_place(back, records_at(back->steps, PlanStep, i)->point), ==,
                         places[i]);
}

static void test_plan_of_format_1_opens(void)
{
    static const uint32_t stored[] = {
        /* clang-format off */
        0x31747366, 0, 7, 0, 2, 128, 300, 4, 8000, 500, 250000, 1000000, 0, 0, 1, 1,
        0xc1c, 0xabcd, 4 << 16 | 1, 3, 5, 6,
        0, 0x3a, 2, UINT32_MAX, 900,
        /* clang-format on */
    };
    g_autoptr(GBytes) bytes = g_bytes_new_static(stored, sizeof stored);
    g_autoptr(StallPlan) plan = stall_plan_decode(bytes, NULL);

    g_assert_nonnull(plan);
    const PlanPoint *point = records_at(plan->points, PlanPoint, 0);
    const PlanStep *step = records_at(plan->steps, PlanStep, 0);
    g_assert_true(plan->header.order == ORDER_BY_ARRIVAL && plan->header.run_ahead == 80000 &&
                  plan->header.linger == 500);
    g_assert_true(point->place == place_make(0xabcd, 0xc1c) && point->role == ROLE_LEAD &&
                  point->after == 4);
    g_assert_true(step->thread == 0x3a && step->visit == 2 && step->cue == NO_STEP);
}

/* Recipes are stored in these bytes. This header ends after its 14th field, so the rest are 0. */
static void test_plan_encoding_stays_readable(void)
{
    static const guint8 stored[] = {
        /* clang-format off */
        'f', 'p', 'l', '2',
        14, 0, 7, 2, 0, 0, 0, 0xc0, 0x3e, 5, 100, 100, 0, 1, 1, 0x80, 0x80, 0x80, 0x80, 0x10,
        6, 0x9c, 0x18, 1, 4, 3, 5, 6,
        4, 0, 0x3a, 2, 0xff, 0xff, 0xff, 0xff, 0x0f,
        /* clang-format on */
    };
    g_autoptr(GBytes) bytes = g_bytes_new_static(stored, sizeof stored);
    g_autoptr(StallPlan) first = stall_plan_decode(bytes, NULL);
    g_assert_nonnull(first);
    g_autoptr(GBytes) again = stall_plan_encode(first);
    g_autoptr(StallPlan) plan = stall_plan_decode(again, NULL);

    const PlanPoint *point = records_at(plan->points, PlanPoint, 0);
    const PlanStep *step = records_at(plan->steps, PlanStep, 0);
    g_assert_true(plan->header.order == ORDER_BY_ARRIVAL && plan->header.run_ahead == 8000 &&
                  plan->header.start == 1ULL << 32 && plan->header.date == 0);
    g_assert_true(point->place == 0xc1c && point->after == 4 && point->count == 6);
    g_assert_true(step->thread == 0x3a && step->visit == 2 && step->cue == NO_STEP);
}

/* Whatever a peer sends, a plan that is accepted names only its own points and steps. */
static void test_damaged_plans(void)
{
    g_autoptr(StallPlan) plan = plan_with_limits();
    for (int i = 0; i < 4; i++)
        stall_plan_add_step(plan, (PlanPoint){.place = 16 * i}, (PlanStep){.cue = i - 1});
    g_autoptr(GBytes) bytes = stall_plan_encode(plan);
    size_t size = g_bytes_get_size(bytes);
    int refused = 0;

    for (int i = 0; i < 5000; i++) {
        guint8 *data = g_memdup2(g_bytes_get_data(bytes, NULL), size);
        data[g_test_rand_int_range(0, (int)size)] = g_test_rand_int();
        g_autoptr(GBytes) damaged = g_bytes_new_take(data, i % 10 ? size : i / 10 % size);
        g_autoptr(StallPlan) back = stall_plan_decode(damaged, NULL);
        refused += !back;
        if (!back)
            continue;
        g_assert_cmpuint(back->header.wall_limit, <=, LONGEST_STALL);
        each_record (PlanPoint, point, back->points)
            g_assert_cmpuint(point->period, >, 0);
        each_record (PlanStep, step, back->steps)
            g_assert_true(step->point < back->points->len && step->cue < (int)back->steps->len);
    }
    g_assert_cmpint(refused, >, 1000);
    g_assert_cmpint(refused, <, 4000);
}

/* A trace of one module, whose sites have the prints 1 to COUNT and all share one word. */
static StallTrace *trace_of_build(uint32_t identity, uint32_t shift, uint32_t count)
{
    StallTrace *trace = stall_trace_new();
    records_add(trace->modules, StallModule, {identity, "/build/vm"});
    for (uint32_t i = 0; i < count; i++) {
        records_add(trace->sites, StallSite,
                    {place_make(identity, shift + 8 * i), 1, i + 1, i, 1, 4, 0});
        records_add(trace->touches, StallTouch, {i / 2, i});
    }
    return trace;
}

static void test_wild_tables_are_tidied(void)
{
    g_autoptr(StallTrace) trace = trace_of_build(5, 0, 3);
    records_add(trace->sites, StallSite, {place_make(5, 8), 6, 2, 999999, 1, 4, SITE_WRITES});
    records_add(trace->touches, StallTouch, {0, 3});
    records_add(trace->touches, StallTouch, {0, 12345});
    records_add(trace->events, StallEvent, {.point = 7, .arrived = 1});
    records_add(trace->events, StallEvent, {.point = 0, .arrived = 2});

    stall_trace_tidy(trace, 1);
    g_autoptr(GBytes) bytes = stall_trace_encode(trace);
    g_autoptr(StallTrace) back = stall_trace_decode(bytes, 1);
    g_assert_cmpuint(back->sites->len, ==, 3);
    g_assert_cmpuint(records_at(back->sites, StallSite, 1)->count, ==, 7);
    g_assert_cmpuint(back->touches->len, ==, 3);
    g_assert_cmpuint(back->events->len, ==, 1);
    g_assert_null(stall_trace_decode(bytes, 0));
}

static void test_profile_carries_to_a_new_build(void)
{
    g_autofree char *folder = support_folder();
    g_autofree char *path = g_build_filename(folder, "profile", NULL);
    g_autoptr(StallTrace) old = trace_of_build(5, 0, 10);
    g_autoptr(StallTrace) new = trace_of_build(6, 64, 12);
    g_autoptr(Profile) first = profile_load(path);

    profile_learn(first, old);
    each_record (ProfileSite, site, first->sites)
        site->tried = 3;
    g_assert_true(profile_save(first, path, NULL));

    g_autoptr(Profile) second = profile_load(path);
    g_assert_false(profile_is_stale(second, old));
    g_assert_true(profile_is_stale(second, new));
    profile_learn(second, new);
    g_assert_cmpuint(second->sites->len, ==, 12);
    each_record (ProfileSite, site, second->sites)
        g_assert_cmpuint(site->tried, ==, site->print <= 10 ? 3 : 0);

    g_free(support_write(folder, "profile", "fst1 not a profile"));
    g_autoptr(Profile) damaged = profile_load(path);
    g_assert_cmpuint(damaged->sites->len, ==, 0);
}

static void test_sweeps_cover_a_large_program(void)
{
    g_autoptr(StallTrace) trace = trace_of_build(5, 0, 20000);
    g_autoptr(Profile) profile = profile_load(NULL);
    Random random = {1};
    Terrain terrain = {profile, &random, .cpu = 2 * SECOND, .work = 2 * SECOND};
    guint tried = 0;

    profile_learn(profile, trace);
    for (int run = 0; run < 150; run++) {
        g_autoptr(StallPlan) plan = strategy_plan(STRATEGY_SWEEP, &terrain);
        g_autoptr(GBytes) bytes = stall_plan_encode(plan);
        g_autoptr(StallPlan) back = stall_plan_decode(bytes, NULL);
        g_assert_nonnull(back);
    }
    each_record (ProfileSite, site, profile->sites)
        tried += site->tried > 0;
    g_assert_cmpuint(tried, >, 19000);
}

/* How many seeds 96 runs get, in a program whose second thread begins after CONCURRENT_AT. */
static guint count_seeds(uint64_t concurrent_at, uint64_t *start)
{
    g_autoptr(StallPlan) plan = plan_with_limits();
    g_autoptr(StallTrace) trace = stall_trace_new();
    g_autoptr(Profile) profile = profile_load(NULL);
    g_autoptr(GHashTable) seeds = g_hash_table_new(NULL, NULL);
    Starts starts = {0};

    trace->summary =
        (TraceSummary){.instructions = 2 * concurrent_at, .concurrent_at = concurrent_at};
    starts_observe(&starts, profile, &(SteeredRun){1, plan, trace});
    for (uint64_t run = 1; run <= 96; run++) {
        RunSpec spec = {.job = &(Job){0}, .seed = run};
        *start = starts_choose(&starts, profile, 0, &(Random){run}, &spec);
        g_hash_table_add(seeds, GSIZE_TO_POINTER(spec.seed));
    }
    return g_hash_table_size(seeds);
}

static void test_long_runs_share_seeds_and_starts(void)
{
    uint64_t start = 0;

    g_assert_cmpuint(count_seeds(100000, &start), ==, 96);
    g_assert_cmpuint(start, ==, 0);
    g_assert_cmpuint(count_seeds(100000000, &start), ==, 2);
    g_assert_true(start > 90000000 && start < 100000000);
}

static void test_plain_runs_get_a_tenth_of_a_hunt(void)
{
    g_autoptr(GBytes) plan = g_bytes_new("", 0);
    CellTuning tuning = {0};
    Micros times[2] = {0};

    for (int run = 0; run < 1000; run++) {
        bool stalled = cell_tuning_wants_stalls(&tuning, 15.0 / 16, true);
        RunSpec spec = {.stalls = stalled ? plan : NULL};
        RunResult result = {.wall = stalled && run > 0 ? SECOND : 10 * SECOND};
        cell_tuning_apply(&tuning, &spec, false);
        cell_tuning_learn(&tuning, &spec, &result);
        times[stalled] += result.wall;
        g_assert_cmpint(times[false] * 10, <=, times[false] + times[true]);
    }
    g_assert_cmpint(times[false] * 15, >, times[true]);
}

static void test_doubt(void)
{
    VerifyTallies control = {.recipe = {.hits = 4}, .nearby = {.hits = 6, .passes = 24}};
    VerifyTallies recipe_only = {.recipe = {.passes = 1000}};
    VerifyTallies searched = {.recipe = {.passes = 10}, .nearby = {.passes = 100}};

    g_assert_cmpfloat(verify_doubt(&control, &recipe_only, true), >=, 0.2);
    g_assert_cmpfloat(verify_doubt(&control, &recipe_only, false), <, 0.01);
    g_assert_cmpfloat(verify_doubt(&control, &searched, true), <, 0.01);
    g_assert_cmpfloat(verify_doubt(&(VerifyTallies){.nearby = {.passes = 500}}, &searched, true),
                      ==, 1);
}

static SteeredRun *run_plan(Job *job, StallPlan *plan)
{
    g_autoptr(Runner) runner = fixture_runner();
    g_autoptr(RunSpec) spec = run_spec_new(job, PURPOSE_SEARCH, 1, MINUTE);

    spec->stalls = stall_plan_encode(plan);
    g_autoptr(RunReport) report = runner_run(runner, spec, NULL);
    fixture_assert(report, OUTCOME_PASS, NULL);
    return steered_run_new(spec, report->result.trace);
}

static SymbolsRange find_function(const char *path, const char *name)
{
    const char *const names[] = {name, NULL};
    g_autoptr(GPtrArray) found =
        symbols_locate(&(SymbolsModule){path, NULL, SYMBOLS_ADDRESSES}, names, NULL, NULL);
    return g_array_index((GArray *)found->pdata[0], SymbolsRange, 0);
}

static void test_switch_clears_the_exclusive_monitor(const void *data)
{
    Arch arch = (Arch)GPOINTER_TO_INT(data);
    g_autofree char *source = support_source("tests/races/other/exclusive_pair.c");
    g_autofree char *program = g_strdup_printf("%s/pair-%s", fixture_folder(), arch_name(arch));
    g_autofree char *quoted = g_shell_quote(program);
    g_free(support_shell(fixture_folder(), "%s-gcc -O2 -g -pthread '%s' -o %s",
                         arch_info(arch)->triple, source, quoted));
    g_autoptr(Job) job = fixture_job(arch, quoted);
    g_autoptr(StallPlan) plan = plan_with_limits();

    job_seal(job);
    g_autoptr(SteeredRun) bare = run_plan(job, plan);
    uint32_t identity = 0;
    each_record (StallModule, module, bare->trace->modules)
        identity = g_str_equal(module->path, program) ? module->identity : identity;

    /* Its instructions are four bytes each: the second opens the pair, the sixth closes it. */
    Place start = place_make(identity, find_function(program, "claim").start);
    stall_plan_add(plan, (PlanPoint){start, .role = ROLE_WATCH});
    g_autoptr(SteeredRun) straight = run_plan(job, plan);
    g_assert_cmpuint(straight->trace->events->len, ==, 1);

    stall_plan_add(plan, (PlanPoint){start + 4 * 4, ROLE_LEAD, .count = 1});
    g_autoptr(SteeredRun) held = run_plan(job, plan);
    guint claims = 0;
    each_record (StallEvent, event, held->trace->events)
        claims += event->point == 0;
    g_assert_cmpuint(claims, ==, 2);
}

/* Builds a program with FLAGS as NAME. Gives the place of its function `report`. */
static Place build_module(const char *name, const char *flags, StallModule *module)
{
    g_autofree char *source = support_source("tests/races/double_fetch.c");

    g_snprintf(module->path, sizeof module->path, "%s/%s", fixture_folder(), name);
    g_free(support_shell(fixture_folder(), "gcc -g -pthread %s '%s' -o %s", flags, source, name));
    return place_make(module->identity, find_function(module->path, "report").start);
}

static void test_a_stall_that_no_profile_has_is_found_again(void)
{
    g_autoptr(Job) job = fixture_job(ARCH_X86_64, "true");
    g_autoptr(Profile) profile = profile_load(NULL);
    g_autoptr(StallPlan) plan = plan_with_limits();
    g_autoptr(GPtrArray) stalls = struct_list_new(&recipe_stall_type);
    Symbolizer symbolizer = {job, profile, profile->modules, NULL};

    records_add(profile->modules, StallModule, {.identity = MODULE_FIRST_FILE});
    StallModule *module = records_at(profile->modules, StallModule, 0);
    Place old = build_module("old", "", module);
    stall_plan_add(plan, (PlanPoint){old + 1, .role = ROLE_LEAD});
    symbolize_points(&symbolizer, plan->points, stalls);

    module->identity++;
    Place new = build_module("new", "-falign-functions=512", module);
    g_assert_cmpuint(place_offset(new), !=, place_offset(old));
    g_assert_cmpint(relocate_plan(&symbolizer, stalls, plan), ==, RELOCATION_EXACT);
    g_assert_cmpuint(stall_plan_place(plan, 0), ==, new + 1);
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/stalls/plan-keeps-its-steps", test_plan_keeps_its_steps);
    g_test_add_func("/stalls/stored-plan", test_plan_of_format_1_opens);
    g_test_add_func("/stalls/plan-encoding", test_plan_encoding_stays_readable);
    g_test_add_func("/stalls/starts", test_long_runs_share_seeds_and_starts);
    g_test_add_func("/stalls/plain-share", test_plain_runs_get_a_tenth_of_a_hunt);
    g_test_add_func("/stalls/damaged-plans", test_damaged_plans);
    g_test_add_func("/stalls/wild-tables", test_wild_tables_are_tidied);
    g_test_add_func("/stalls/profile-carries", test_profile_carries_to_a_new_build);
    g_test_add_func("/stalls/sweeps-cover", test_sweeps_cover_a_large_program);
    g_test_add_func("/stalls/relocation", test_a_stall_that_no_profile_has_is_found_again);
    g_test_add_func("/stalls/doubt", test_doubt);
    g_test_add_data_func("/stalls/exclusive-pair/arm32", GINT_TO_POINTER(ARCH_ARM32),
                         test_switch_clears_the_exclusive_monitor);
    g_test_add_data_func("/stalls/exclusive-pair/aarch64", GINT_TO_POINTER(ARCH_AARCH64),
                         test_switch_clears_the_exclusive_monitor);
    return g_test_run();
}
