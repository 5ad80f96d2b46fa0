/* The guest can write to the board, or cut it short. So this side reads it as a file, not through a
 * mapping that could fault, and trusts nothing in it. */
#include "workers/stalls/board.h"

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "workers/stalls/plan.h"
#include "workers/stalls/records.h"
#include "workers/stalls/trace.h"

enum {
    SCOUT_SLOWDOWN = 20 /* On a busy host. */
};

struct StallBoard {
    Fd fd;
    char *path;
    bool confined;
    PlanHeader plan;
};

StallBoard *stall_board_new(const char *path, bool confined, GError **error)
{
    g_autoptr(StallBoard) board = g_new0(StallBoard, 1);

    board->path = g_strdup(path);
    board->confined = confined;
    board->fd = open(path, O_RDWR | O_CREAT | O_TRUNC | O_CLOEXEC, 0600);
    if (board->fd < 0 || ftruncate(board->fd, sizeof(Board)) != 0) {
        error_format_errno(error, "cannot make %s", path);
        return NULL;
    }
    return g_steal_pointer(&board);
}

void stall_board_free(StallBoard *board)
{
    if (!board)
        return;
    files_close(&board->fd);
    g_free(board->path);
    g_free(board);
}

static bool write_at(StallBoard *board, off_t offset, const void *data, size_t size)
{
    return lseek(board->fd, offset, SEEK_SET) == offset && files_write_all(board->fd, data, size);
}

bool stall_board_arm(StallBoard *board, const RunSpec *spec, GError **error)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(spec->stalls, error);
    if (!plan)
        return false;

    const int64_t nanoseconds = 1000;
    BoardOrder order = {spec->seed, spec->timeout * nanoseconds, spec->job->limits.processes,
                        !board->confined, spec->debug_key};
    board->plan = plan->header;
    if (ftruncate(board->fd, 0) != 0 || ftruncate(board->fd, sizeof(Board)) != 0 ||
        !write_at(board, offsetof(Board, order), &order, sizeof order) ||
        !write_at(board, offsetof(Board, plan), &plan->header, sizeof plan->header) ||
        !write_at(board, offsetof(Board, points), plan->points->data,
                  plan->points->len * sizeof(PlanPoint)) ||
        !write_at(board, offsetof(Board, steps), plan->steps->data,
                  plan->steps->len * sizeof(PlanStep)) ||
        !write_at(board, offsetof(Board, tried), plan->tried->data,
                  plan->tried->len * sizeof(uint32_t)))
        return error_errno(error, "cannot write %s", board->path);
    return true;
}

uint64_t stall_board_snapshot_key(const StallBoard *board, uint64_t kind, uint64_t seed)
{
    uint64_t key = random_mix(random_mix(random_mix(kind) + seed) + board->plan.date);
    bool logs_earlier =
        (board->plan.flags & PLAN_CONFLICTS) && board->plan.conflicts_from <= board->plan.start;
    return board->plan.start && !logs_earlier ? random_mix(key + board->plan.start) | 1 : 0;
}

bool stall_board_poisons(const StallBoard *board)
{
    return board->plan.poison;
}

bool stall_board_is_scout(const StallBoard *board)
{
    return board->plan.flags & PLAN_SCOUT;
}

static BoardStatus read_status(const StallBoard *board)
{
    BoardStatus status;
    if (pread(board->fd, &status, sizeof status, 0) != sizeof status)
        return (BoardStatus){0};
    status.fault[sizeof status.fault - 1] = '\0';
    return status;
}

/* A guest must not buy itself time by writing to the board. */
StallProgress stall_board_progress(const StallBoard *board)
{
    BoardStatus status = read_status(board);
    Micros held = status.held_instructions / INSTRUCTIONS_PER_WORK;

    /* A scout keeps to its own limit, and its clock goes back and forth. */
    if (stall_board_is_scout(board))
        return (StallProgress){SCOUT_SLOWDOWN * (Micros)board->plan.learn_limit, 0, status.verdict};
    return (StallProgress){CLAMP(held, 0, (Micros)board->plan.budget) +
                               CLAMP(status.learned, 0, (Micros)board->plan.learn_limit),
                           status.summary.clock / 1000, status.verdict};
}

static bool read_table(const StallBoard *board, off_t offset, uint32_t count, uint32_t most,
                       GArray *into)
{
    g_array_set_size(into, MIN(count, most));
    ssize_t size = (ssize_t)into->len * g_array_get_element_size(into);
    return size == 0 || pread(board->fd, into->data, size, offset) == size;
}

/* A wrapper only waits for its child, and a helper such as tee is one idle thread. So a busy or
 * stopped process comes first, then the one with most threads, then one with no children. */
static int hang_score(GArray *processes, GArray *threads, int index)
{
    bool busy = records_at(processes, BoardProcess, index)->state == PROCESS_STOPPED;
    bool leaf = true;
    int count = 0;

    each_record (BoardThread, thread, threads) {
        count += thread->process == index && thread->state != THREAD_FREE;
        busy |= thread->process == index && thread->state == THREAD_READY;
    }
    each_record (BoardProcess, other, processes)
        leaf &= other->parent != index || other->state == PROCESS_FREE ||
                other->state == PROCESS_ZOMBIE;
    return count ? busy << 24 | count << 1 | leaf : 0;
}

int stall_board_hung_process(const StallBoard *board, GArray *running)
{
    BoardStatus status = read_status(board);
    g_autoptr(GArray) processes = records_new(BoardProcess);
    g_autoptr(GArray) threads = records_new(BoardThread);
    int best = NOBODY, most = 0;

    if (!read_table(board, offsetof(Board, processes), status.processes, MAX_PROCESSES,
                    processes) ||
        !read_table(board, offsetof(Board, threads), status.threads, MAX_THREADS, threads))
        return 0;
    for (int i = 0; i < (int)processes->len; i++) {
        int score = hang_score(processes, threads, i);
        best = score > most ? i : best;
        most = MAX(most, score);
    }
    each_record (BoardThread, thread, threads)
        if (thread->process == best && thread->state == THREAD_READY)
            g_array_append_val(running, thread->tid);
    return best == NOBODY ? 0 : records_at(processes, BoardProcess, best)->host_pid;
}

static bool read_conflicts(const StallBoard *board, ConflictLog *log)
{
    ConflictCounts counts;

    return !(board->plan.flags & PLAN_CONFLICTS) ||
           (pread(board->fd, &counts, sizeof counts, offsetof(Board, conflicts.counts)) ==
                sizeof counts &&
            read_table(board, offsetof(Board, conflicts.threads), counts.threads,
                       MAX_LOGGED_THREADS, log->threads) &&
            read_table(board, offsetof(Board, conflicts.windows), counts.windows, MAX_WINDOWS,
                       log->windows) &&
            read_table(board, offsetof(Board, conflicts.conflicts), counts.conflicts, MAX_CONFLICTS,
                       log->conflicts) &&
            read_table(board, offsetof(Board, conflicts.calls), counts.calls, MAX_LOGGED_CALLS,
                       log->calls));
}

static bool read_scout(const StallBoard *board, StallTrace *trace)
{
    return !stall_board_is_scout(board) ||
           (pread(board->fd, &trace->scout, sizeof trace->scout, offsetof(Board, scout)) ==
                sizeof trace->scout &&
            read_table(board,
                       (off_t)(offsetof(Board, tried) + board->plan.tried * sizeof(uint32_t)),
                       trace->scout.tried, MAX_TRIED, trace->tried));
}

static bool read_trace(const StallBoard *board, StallTrace *trace, GError **error)
{
    BoardStatus status = read_status(board);

    if (status.fault[0])
        return error_fail(error, "the stall plugin failed: %s", status.fault);
    if (status.processes == 0)
        return error_fail(error, "the stall plugin did not load");
    trace->summary = status.summary;
    if (!read_table(board, offsetof(Board, checkpoints), status.checkpoints, MAX_CHECKPOINTS,
                    trace->checkpoints) ||
        !read_table(board, offsetof(Board, modules), status.modules, MAX_MODULES, trace->modules) ||
        !read_table(board, offsetof(Board, events), status.events, MAX_EVENTS, trace->events) ||
        !read_table(board, offsetof(Board, candidates), status.candidates, MAX_CANDIDATES,
                    trace->candidates) ||
        !read_table(board, offsetof(Board, sites), status.sites, MAX_SITES, trace->sites) ||
        !read_table(board, offsetof(Board, touches), status.touches, MAX_TOUCHES, trace->touches) ||
        !read_conflicts(board, &trace->log) || !read_scout(board, trace))
        return error_fail(error, "cannot read %s", board->path);
    return true;
}

GBytes *stall_board_collect(StallBoard *board, GError **error)
{
    g_autoptr(StallTrace) trace = stall_trace_new();

    if (!read_trace(board, trace, error))
        return NULL;
    stall_trace_tidy(trace, board->plan.points);
    return stall_trace_encode(trace);
}
