#include "controller/model/scheduler.h"
#include "base/random.h"
#include "controller/search/cell_tuning.h"
#include "tests/support/support.h"

typedef struct {
    Micros cost;
    Outcome outcome;
    int64_t runs;
} Fake;

static const TurnRequest anything = {.lanes = ~0U, .memory = INT64_MAX};

static ScheduledCell *add(Scheduler *scheduler, Fake *fake, CellStats spec)
{
    spec.test = spec.test ? spec.test : fake;
    spec.config = &anything;
    spec.weight = spec.weight ? spec.weight : 1;
    spec.data = fake;
    return scheduler_add(scheduler, &spec);
}

static Fake *turn(Scheduler *scheduler, const TurnRequest *request)
{
    ScheduledCell *scheduled = scheduler_next(scheduler, request);
    if (!scheduled)
        return NULL;
    Fake *fake = scheduled_cell_spec(scheduled)->data;
    fake->runs++;
    scheduler_report(scheduler, scheduled,
                     &(RunResult){.outcome = fake->outcome, .wall = fake->cost}, false);
    return fake;
}

static double time_of(const Fake *fake)
{
    return (double)(fake->runs * fake->cost);
}

static void test_every_cell_runs_once_first_oldest_first(void)
{
    Random random = {3};
    for (int round = 0; round < 50; round++) {
        g_autoptr(Scheduler) scheduler = scheduler_new();
        Fake fakes[40] = {0};
        Micros ages[40];
        for (int i = 0; i < 40; i++) {
            fakes[i].cost = (Micros)(1 + random_below(&random, 1000)) * MILLISECOND;
            ages[i] = (Micros)random_below(&random, 1000);
            add(scheduler, &fakes[i],
                (CellStats){.lane = (int)random_below(&random, 12),
                            .last_run = ages[i],
                            .weight = 0.01 + random_unit(&random) * 9});
        }
        for (Micros i = 0, previous = 0; i < 40; i++) {
            const Fake *fake = turn(scheduler, &anything);
            g_assert_cmpint(fake->runs, ==, 1);
            g_assert_cmpint(ages[fake - fakes], >=, previous);
            previous = ages[fake - fakes];
        }
        g_assert_cmpuint(scheduler_uncovered(scheduler), ==, 0);
        g_assert_null(
            turn(scheduler, &(TurnRequest){.lanes = ~0U, .memory = 1, .first_runs_only = true}));
    }
}

static void test_time_follows_priority_above_a_floor(void)
{
    g_autoptr(Scheduler) scheduler = scheduler_new();
    Fake quick = {.cost = 10 * MILLISECOND};
    Fake slow = {.cost = SECOND};
    Fake heavy = {.cost = SECOND};
    Fake broken = {.cost = SECOND, .outcome = OUTCOME_CRASH};
    Fake worn = {.cost = SECOND};
    add(scheduler, &quick, (CellStats){0});
    add(scheduler, &slow, (CellStats){0});
    add(scheduler, &heavy, (CellStats){.weight = 3});
    add(scheduler, &broken, (CellStats){0});
    add(scheduler, &worn,
        (CellStats){.runs = 1000000,
                    .passed = 1000000,
                    .wall = 1000000 * SECOND,
                    .spent = 1000000 * SECOND});

    for (int i = 0; i < 50000; i++)
        turn(scheduler, &anything);
    g_assert_cmpfloat_with_epsilon(time_of(&quick) / time_of(&slow), 1, 0.1);
    g_assert_cmpfloat_with_epsilon(time_of(&heavy) / time_of(&slow), 3, 0.3);
    g_assert_cmpfloat(time_of(&broken), <, time_of(&slow) / 3);
    g_assert_cmpfloat(time_of(&worn), <, time_of(&slow) / 3);
    g_assert_cmpint(worn.runs, >, 50);
}

static void test_slots_get_only_what_they_can_run(void)
{
    g_autoptr(Scheduler) scheduler = scheduler_new();
    Fake large = {.cost = SECOND};
    Fake foreign = {.cost = SECOND};
    Fake small = {.cost = SECOND};
    add(scheduler, &large, (CellStats){.memory = 100});
    add(scheduler, &foreign, (CellStats){.lane = 1});
    ScheduledCell *scheduled = add(scheduler, &small, (CellStats){.memory = 10});

    TurnRequest request = {.lanes = 1, .memory = 50};
    for (int i = 0; i < 100; i++)
        g_assert_true(turn(scheduler, &request) == &small);
    scheduler_retire(scheduler, scheduled);
    g_assert_null(turn(scheduler, &request));
    scheduler_renew(scheduler, scheduled);
    g_assert_true(turn(scheduler, &request) == &small);
}

static RunSpec next_spec(CellTuning *tuning)
{
    RunSpec spec = {.timeout = SECOND, .may_warm = true};
    cell_tuning_apply(tuning, &spec, true);
    return spec;
}

static void test_timeouts_follow_history(void)
{
    CellTuning tuning = {0};
    RunSpec spec = next_spec(&tuning);
    g_assert_cmpint(spec.grace, >, 0);

    cell_tuning_learn(&tuning, &spec, &(RunResult){.outcome = OUTCOME_PASS, .wall = 2 * SECOND});
    g_assert_cmpint(next_spec(&tuning).timeout, >, 4 * SECOND);
    g_assert_cmpint(cell_tuning_timeout_to_announce(&tuning, SECOND), ==, 6 * SECOND);
    g_assert_cmpint(cell_tuning_timeout_to_announce(&tuning, SECOND), ==, 0);
    cell_tuning_learn(&tuning, &spec, &(RunResult){.outcome = OUTCOME_HANG});
    g_assert_cmpint(next_spec(&tuning).grace, ==, 0);
}

static bool goes_cold(double cold_rate, double warm_rate, uint64_t seed)
{
    CellTuning tuning = {0};
    Random random = {seed};
    for (int i = 0; i < 3000; i++) {
        RunSpec spec = next_spec(&tuning);
        bool failed = random_unit(&random) < (spec.may_warm ? warm_rate : cold_rate);
        cell_tuning_learn(
            &tuning, &spec,
            &(RunResult){.outcome = failed ? OUTCOME_CRASH : OUTCOME_PASS, .warm = spec.may_warm});
    }
    return tuning.cold;
}

static void test_cell_goes_cold_only_on_disagreement(void)
{
    for (uint64_t seed = 0; seed < 50; seed++) {
        g_assert_false(goes_cold(0.05, 0.05, seed));
        g_assert_true(goes_cold(0, 0.05, seed));
        g_assert_true(goes_cold(0.05, 0, seed));
    }
}

int main(int argc, char **argv)
{
    support_init(&argc, &argv);
    g_test_add_func("/scheduler/cover", test_every_cell_runs_once_first_oldest_first);
    g_test_add_func("/scheduler/shares", test_time_follows_priority_above_a_floor);
    g_test_add_func("/scheduler/fit", test_slots_get_only_what_they_can_run);
    g_test_add_func("/scheduler/timeouts", test_timeouts_follow_history);
    g_test_add_func("/scheduler/cold", test_cell_goes_cold_only_on_disagreement);
    return g_test_run();
}
