#include "workers/plugin/scout/rollback.h"

#include <stddef.h>
#include <stdlib.h>
#include <string.h>

#include "workers/plugin/scout/descriptor_undo.h"

/* Copies of pieces of this process's own memory, each after its address and size. */
typedef struct {
    void *address;
    size_t size;
} Piece;

typedef struct {
    char *bytes;
    size_t used;
    size_t room;
    uint32_t inodes;
    size_t descriptor_mark;
} Checkpoint;

static Checkpoint checkpoints[MAX_CHECKPOINT_DEPTH];
static int depth;

static void keep(Checkpoint *checkpoint, void *address, size_t size)
{
    size_t needed = checkpoint->used + sizeof(Piece) + size;

    if (needed > checkpoint->room) {
        checkpoint->room = 2 * needed;
        char *grown = realloc(checkpoint->bytes, checkpoint->room);
        if (!grown)
            plugin_fail("cannot get memory");
        checkpoint->bytes = grown;
    }
    memcpy(checkpoint->bytes + checkpoint->used, &(Piece){address, size}, sizeof(Piece));
    memcpy(checkpoint->bytes + checkpoint->used + sizeof(Piece), address, size);
    checkpoint->used = needed;
}

#define KEEP(checkpoint, value) keep(checkpoint, &(value), sizeof(value))
#define KEEP_TABLE(checkpoint, name)                                                               \
    keep(checkpoint, board->name, board->status.name * sizeof *board->name)

/* Not its stack and its visitor, which are the host's memory, and may have been made or freed. */
static void keep_thread(Checkpoint *checkpoint, LocalThread *thread)
{
    // NOLINTNEXTLINE(bugprone-sizeof-expression)
    KEEP(checkpoint, thread->cpu);
    KEEP(checkpoint, thread->calls);
    KEEP(checkpoint, thread->context);
    KEEP(checkpoint, thread->stack_in_use);
    keep(checkpoint, thread->stack_in_use, contexts_stack_used(thread));
}

void rollback_push(void)
{
    Checkpoint *checkpoint = &checkpoints[depth++];

    checkpoint->used = 0;
    checkpoint->inodes = board->status.inodes;
    checkpoint->descriptor_mark = descriptor_undo_mark();
    KEEP(checkpoint, board->status);
    KEEP_TABLE(checkpoint, threads);
    KEEP_TABLE(checkpoint, processes);
    KEEP_TABLE(checkpoint, signals);
    KEEP_TABLE(checkpoint, timers);
    KEEP_TABLE(checkpoint, inodes);
    KEEP(checkpoint, current_turn);
    // NOLINTBEGIN(bugprone-sizeof-expression)
    KEEP(checkpoint, self);
    KEEP(checkpoint, local);
    // NOLINTEND(bugprone-sizeof-expression)
    each_thread (thread)
        if (threads_process(thread) == process)
            keep_thread(checkpoint, contexts_local(thread));
    farm_checkpoint_push();
}

/* Files come before memory, since some of them are mapped. Modules stay known, as their code stays
 * translated. */
bool rollback_restore(void)
{
    const Checkpoint *checkpoint = &checkpoints[depth - 1];
    uint32_t modules = board->status.modules;
    Piece piece;

    descriptor_undo_to(checkpoint->descriptor_mark);
    inodes_forget(checkpoint->inodes);
    futex_forget_mappings();
    each_thread (thread)
        thread->state = THREAD_FREE;
    memset(board->timers, 0, board->status.timers * sizeof *board->timers);
    for (size_t at = 0; at < checkpoint->used; at += sizeof piece + piece.size) {
        memcpy(&piece, checkpoint->bytes + at, sizeof piece);
        memcpy(piece.address, checkpoint->bytes + at + sizeof piece, piece.size);
    }
    board->status.modules = modules;
    return farm_checkpoint_restore();
}

void rollback_drop(void)
{
    farm_checkpoint_drop();
    if (--depth == 0)
        descriptor_undo_clear();
}
