/* The guest can write to the board, or cut it short. So this side reads it as a file, not through a
 * mapping that could fault, and trusts nothing in it. */
#include "workers/stalls/board.h"

#include <fcntl.h>
#include <stddef.h>
#include <unistd.h>

#include "base/error.h"
#include "base/files.h"
#include "workers/stalls/plan.h"
#include "workers/stalls/trace.h"

struct StallBoard {
    Fd fd;
    char *path;
    PlanHeader plan;
};

StallBoard *stall_board_new(const char *path, GError **error)
{
    g_autoptr(StallBoard) board = g_new0(StallBoard, 1);

    board->path = g_strdup(path);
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

bool stall_board_arm(StallBoard *board, GBytes *bytes, GError **error)
{
    g_autoptr(StallPlan) plan = stall_plan_decode(bytes, error);
    if (!plan)
        return false;

    /* The other tables are filled from their starts, by the counts in the status. */
    g_autofree BoardStatus *cleared = g_malloc0(offsetof(Board, plan));
    board->plan = plan->header;
    if (ftruncate(board->fd, sizeof(Board)) != 0 ||
        !write_at(board, 0, cleared, offsetof(Board, plan)) ||
        !write_at(board, offsetof(Board, plan), &plan->header, sizeof plan->header) ||
        !write_at(board, offsetof(Board, points), plan->points->data,
                  plan->points->len * sizeof(PlanPoint)) ||
        !write_at(board, offsetof(Board, steps), plan->steps->data,
                  plan->steps->len * sizeof(PlanStep)))
        return error_errno(error, "cannot write %s", board->path);
    return true;
}

static BoardStatus read_status(const StallBoard *board)
{
    BoardStatus status;
    if (pread(board->fd, &status, sizeof status, 0) != sizeof status)
        return (BoardStatus){0};
    status.fault[sizeof status.fault - 1] = '\0';
    return status;
}

/* The plugin may overshoot its limit by a poll or a pause, but a guest must not buy itself time. */
static Micros most_time(const StallBoard *board)
{
    return 2 * (Micros)board->plan.wall_limit + SECOND;
}

Micros stall_board_time(const StallBoard *board)
{
    BoardStatus status = read_status(board);
    Micros stalled = status.stalled, learned = status.learned;
    return CLAMP(stalled, 0, most_time(board)) + CLAMP(learned, 0, (Micros)board->plan.learn_limit);
}

bool stall_board_stalling(const StallBoard *board)
{
    BoardStatus status = read_status(board);
    return status.stalling_until > clock_now();
}

static bool read_table(const StallBoard *board, off_t offset, uint32_t count, uint32_t most,
                       GArray *into)
{
    g_array_set_size(into, MIN(count, most));
    ssize_t size = (ssize_t)into->len * g_array_get_element_size(into);
    return size == 0 || pread(board->fd, into->data, size, offset) == size;
}

static bool read_trace(const StallBoard *board, StallTrace *trace, GError **error)
{
    BoardStatus status = read_status(board);

    if (status.fault[0])
        return error_fail(error, "the stall plugin failed: %s", status.fault);
    if (status.attached == 0)
        return error_fail(error, "the stall plugin did not load");
    if (!read_table(board, offsetof(Board, modules), status.modules, MAX_MODULES, trace->modules) ||
        !read_table(board, offsetof(Board, events), status.events, MAX_EVENTS, trace->events) ||
        !read_table(board, offsetof(Board, sites), status.sites, MAX_SITES, trace->sites) ||
        !read_table(board, offsetof(Board, touches), status.touches, MAX_TOUCHES, trace->touches))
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
