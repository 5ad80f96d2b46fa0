/* A scout: a run that searches for a failing order by short branches of itself.
 *
 * It takes the run a *window* at a time. It sets a checkpoint, runs the window as it is, and finds
 * where its threads could have met in another order (meetings.c). For each such switch it rolls
 * back, makes the switch, watches for a while, and looks in that branch for further switches. Then
 * it goes on, from the end of the window as it first was. A window ends early at anything that
 * cannot be rolled back, such as most work on sockets, or a turn of another process.
 *
 * A scout never passes or fails. When a branch seems to fail, the scout ends, and proposes the
 * branch's switches as the steps of a plan. Only an ordinary run of that plan counts. So a flaw in
 * a rollback can waste time, but never blames the program. */
#include "workers/plugin/scout.h"

#include "workers/plugin/scout/branch.h"
#include "workers/plugin/scout/meetings.h"
#include "workers/plugin/scout/rollback.h"
#include "workers/plugin/scout/tried.h"

enum {
    /* In instructions, as are the next five. */
    SHORTEST_WINDOW = 2000000,
    NEAR_START = 30000,    /* Running so many again costs less than a second checkpoint. */
    WHOLE_STATES = 300000, /* Only the states of logs that start together can be compared. */
    NEAR_END = 100000,
    WORTH_SHORTENING = 200000,
    LEAD_IN = 3000, /* A branch's log begins so long before its switch. */
    WINDOW_DOUBLINGS = 2,
    BATCH = 256,
    SLOWEST_FINISH = 16, /* Times the rest of the run. Past that, a branch has hung. */
    BRANCH_TIME = 2,     /* Times what the run itself has taken. */
};

/* The run as it goes with no switch. */
typedef struct {
    int64_t start;
    int64_t end;
    uint64_t hash;
    Stop stop;
} Window;

static Window window;
static int64_t first_count; /* At which this process began to search. */
static int64_t cannot_finish_before;
static int64_t started, counted; /* By the host's processor time. */
static int64_t unbranched;       /* How much of that the run itself has taken. */

static int64_t count_now(void)
{
    return (int64_t)board->status.summary.instructions;
}

/* Adds the time since the last call to ACCOUNT. */
static void charge(int64_t *account)
{
    int64_t now = plugin_host_time();

    *account += GREATER(now - counted, 0);
    counted = now;
    if (now - started > (int64_t)board->plan.learn_limit)
        branch_end_scout(SCOUT_OUT_OF_TIME);
}

static void restore(void)
{
    if (!rollback_restore())
        branch_end_scout(SCOUT_IN_BRANCH);
}

static void set_steps(const Path *path)
{
    board->plan.steps = path->length;
    for (uint32_t i = 0; i < path->length; i++)
        board->steps[i] = path->switches[i].made.step;
}

static bool looks_failed(Stop stop)
{
    if (stop.kind == STOP_EXITING)
        return stop.status != (window.stop.kind == STOP_EXITING ? window.stop.status : 0);
    return stop.kind != STOP_REACHED && stop.kind != STOP_LASTING;
}

/* Each kind of failure is proposed once, since it may be no failure, or one that is known. */
static void propose(const Path *path, uint32_t key)
{
    ScoutReport *report = &board->scout;

    if (!tried_add(WAY_FINISH, key))
        return;
    report->proposes = true;
    report->switch_count = path->length;
    for (uint32_t i = 0; i < path->length; i++)
        report->switches[i] = path->switches[i].made;
    if (path->length > 0)
        branch_end_scout(SCOUT_FOUND);
}

/* Damage may show only at the program's end. In a short run, that is where each first switch is
 * taken to, unless the other thread never got in. */
static Stop finish(const Switch *last, Stop stop)
{
    bool knows_end = window.stop.kind == STOP_EXITING;
    int64_t end = knows_end ? window.end : (int64_t)board->plan.length;
    int64_t rest = GREATER(end - count_now(), 0);
    bool is_first = last->way == WAY_REPEAT || last->way == WAY_LOCK || last->way == WAY_ACCESS;
    bool is_near = knows_end && rest < NEAR_END;
    bool got_in = branch_released_at() >= (int64_t)last->made.step.at + last->needed;
    Way payer = is_near || (knows_end && is_first) ? last->way : WAY_FINISH;

    if (stop.kind != STOP_REACHED || end == 0 || window.start < cannot_finish_before ||
        (!got_in && !is_near) || (payer == WAY_FINISH && !leads_can_afford_finish()))
        return stop;
    charge(&board->scout.spent[last->way]);
    stop = branch_run_past(count_now() + SLOWEST_FINISH * (rest + NEAR_END));
    charge(&board->scout.spent[payer]);
    if (stop.kind == STOP_LASTING && !knows_end)
        cannot_finish_before = count_now();
    return stop.kind == STOP_REACHED ? (Stop){STOP_STUCK, 0, STOP_STUCK} : stop;
}

/* A log shows what a held thread would meet only if it has that thread going on. So a hold in a
 * call that a lasting step has cut short is made again, to end before that step. */
static void shorten_hold(const Path *path)
{
    Switch again = path->switches[0];
    int64_t lasted = count_now() - (int64_t)again.made.step.at;

    if (path->length > 1 || again.made.step.next != ANY_THREAD || lasted < WORTH_SHORTENING ||
        branch_released_at() > 0)
        return;
    again.made.step.share = (uint32_t)((lasted - lasted / 8) / INSTRUCTIONS_PER_WORK);
    again.key = tried_key(again.key, WAY_CALL);
    leads_add(&(Path){0}, &again, 1, 0, LEAD_URGENT);
}

/* The last of PATH's switches is yet to come. Gives the branch's novelty. */
static float make_branch(const Path *path)
{
    const Switch *last = &path->switches[path->length - 1];
    Way way = last->way;

    set_steps(path);
    accesses_begin_log();
    Stop stop = branch_run_step();
    const AccessLog *log = accesses_end_log();

    board->scout.branches[way]++;
    board->scout.cut_short += stop.kind == STOP_LASTING;
    if (stop.kind == STOP_LASTING)
        shorten_hold(path);
    stop = finish(last, stop);
    board->scout.branches[WAY_FINISH] += stop.kind == STOP_EXITING;
    if (looks_failed(stop))
        propose(path, stop.key);
    float novelty = looks_failed(stop) ? 0 : meetings_find(log, path);
    charge(&board->scout.spent[way]);
    return novelty;
}

/* Runs along PATH once, and branches off at each of SWITCHES. */
static void follow(Path *path, const Switch *switches, size_t count)
{
    uint32_t length = path->length;
    bool on_path = false;
    float best = 0;

    for (const Switch *next = switches; next < switches + count; next++) {
        int64_t at = (int64_t)next->made.step.at;
        bool whole = at - window.start < (next->way == WAY_STATE ? WHOLE_STATES : NEAR_START);
        if (!tried_add(next->way, next->key))
            continue;
        if (whole || !on_path)
            restore();
        on_path = !whole;
        path->length = length;
        set_steps(path);
        if (!whole && at - LEAD_IN > count_now() &&
            branch_run_past(at - LEAD_IN).kind != STOP_REACHED)
            break;
        path->switches[path->length++] = *next;
        if (!whole)
            rollback_push();
        float novelty = make_branch(path);
        best = GREATER(best, novelty);
        if (!whole) {
            restore();
            rollback_drop();
        }
    }
    leads_reward(best);
}

static void allow_time(void)
{
    const PlanHeader *plan = &board->plan;
    bool is_last = window.stop.kind == STOP_EXITING;
    double progress = (int64_t)plan->length > window.end ? (double)(window.end - first_count) /
                                                               (double)(plan->length - first_count)
                      : plan->length || is_last ? 1
                                                : 0;

    leads_allow(BRANCH_TIME * unbranched +
                    (int64_t)((double)plan->scout_time * (0.2 + 0.8 * progress)),
                is_last);
}

/* Output that looks alarming with no switch is the program's habit. */
static Stop run_window(int64_t end, bool exactly)
{
    for (;;) {
        Stop stop = exactly ? branch_run_to(end) : branch_run_past(end);
        if (stop.kind != STOP_ALARMING)
            return stop;
        tried_add(WAY_FINISH, stop.key);
    }
}

/* Accesses meet only within one window, so a short run is taken whole. */
static int64_t choose_window_length(void)
{
    int64_t rest = (int64_t)board->plan.length - count_now();

    if (rest > 0 && rest < SHORT_RUN)
        return 2 * rest + SHORTEST_WINDOW;
    return SHORTEST_WINDOW << random_below(&scout_dice, WINDOW_DOUBLINGS + 1);
}

/* Starting threads costs more than all else in a short branch. So half of the scouts step over a
 * few that come at the start of a window. */
static bool skips_spawns(void)
{
    int64_t spawned_at = branch_spawned_at();

    if (spawned_at <= window.start || spawned_at > window.start + NEAR_START ||
        board->plan.seed % 2)
        return false;
    restore();
    window.stop = run_window(spawned_at, true);
    window.end = count_now();
    return true;
}

static void search_window(void)
{
    static Switch batch[BATCH];
    static Path path;
    size_t count = 0;

    path.length = 0;
    window.start = count_now();
    board->scout.reached = window.start;
    accesses_age();
    accesses_begin_log();
    window.stop = run_window(window.start + choose_window_length(), false);
    window.end = count_now();
    window.hash = board->status.summary.hash;
    const AccessLog *log = accesses_end_log();
    if (skips_spawns())
        return;
    meetings_find(log, &path);
    if (window.stop.kind == STOP_EXITING && window.stop.status != 0)
        propose(&path, window.stop.key);
    charge(&unbranched);
    allow_time();
    if (window.stop.kind == STOP_DYING || window.stop.kind == STOP_STUCK ||
        !(count = leads_take(&path, batch, BATCH)))
        return;

    board->scout.ending = SCOUT_IN_BRANCH;
    for (; count > 0; count = leads_take(&path, batch, BATCH))
        follow(&path, batch, count);
    restore();
    board->plan.steps = 0;
    window.stop = run_window(window.stop.kind == STOP_REACHED ? window.end : window.end + 1, true);
    if (count_now() != window.end || board->status.summary.hash != window.hash)
        branch_end_scout(SCOUT_IN_BRANCH);
    board->scout.ending = SCOUT_REACHED_END;
}

static void search(void)
{
    first_count = first_count ?: count_now();
    do {
        rollback_push();
        search_window();
        leads_clear();
        rollback_drop();
        board->scout.reached = window.end;
    } while (window.stop.kind == STOP_REACHED);
}

void scout_start(void)
{
    started = counted = plugin_host_time();
    scout_dice.state = board->plan.seed;
    board->scout.reached = board->scout.reached ?: 1;
    tried_start();
    accesses_start();
    meetings_start();
    branch_start(search);
}
