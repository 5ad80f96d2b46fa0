#include "workers/plugin/snapshot.h"

#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "images/data/qemu/hooks.h"
#include "workers/plugin/plugin.h"
#include "workers/plugin/snapshot/epolls.h"
#include "workers/plugin/snapshot/resources.h"
#include "workers/stalls/snapshot_protocol.h"

/* In the image of the first process: the board as it was. Only what copy_state() copies is there.
 */
static Board *saved;

static int connect_to_agent(void)
{
    struct sockaddr_un address = {.sun_family = AF_UNIX};
    int connection = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);

    snprintf(address.sun_path, sizeof address.sun_path, "%s/" SNAPSHOT_SOCKET,
             getenv(HOOK_NOTES) ?: "");
    if (connection < 0 || connect(connection, (struct sockaddr *)&address, sizeof address) == 0)
        return connection;
    close(connection);
    return -1;
}

/* All that the run has put on the board, but for what it has learned. The turn stays as it is. */
static void copy_state(Board *to, const Board *from)
{
    const BoardStatus *status = &from->status;
    int32_t turn = to->status.turn;
    BoardStatus copy = *status;

    copy.turn = turn;
    to->status = copy;
    memcpy(to->checkpoints, from->checkpoints, status->checkpoints * sizeof *to->checkpoints);
    memcpy(to->reached, from->reached, sizeof to->reached);
    memcpy(to->events, from->events, LESSER(status->events, MAX_EVENTS) * sizeof *to->events);
    memcpy(to->threads, from->threads, status->threads * sizeof *to->threads);
    memcpy(to->processes, from->processes, status->processes * sizeof *to->processes);
    memcpy(to->signals, from->signals, status->signals * sizeof *to->signals);
    memcpy(to->timers, from->timers, status->timers * sizeof *to->timers);
    memcpy(to->modules, from->modules, LESSER(status->modules, MAX_MODULES) * sizeof *to->modules);
    memcpy(to->inodes, from->inodes, status->inodes * sizeof *to->inodes);
}

/* Each change is looked up in what was saved, since a new pid may be another's old one. */
static void apply_change(Board *fresh, const SnapshotChange *change)
{
    for (uint32_t i = 0; change->old_pid && i < saved->status.processes; i++)
        if (saved->processes[i].host_pid == change->old_pid &&
            saved->processes[i].state != PROCESS_ZOMBIE)
            fresh->processes[i].host_pid = change->new_pid;
    for (uint32_t i = 0; !change->old_pid && i < saved->status.inodes; i++)
        if (saved->inodes[i].host_device == change->old_file.device &&
            saved->inodes[i].host_inode == change->old_file.inode) {
            fresh->inodes[i].host_device = change->new_file.device;
            fresh->inodes[i].host_inode = change->new_file.inode;
        }
    if (!change->old_pid && saved->status.output_inode == change->old_file.inode)
        fresh->status.output_inode = change->new_file.inode;
}

/* The try's other processes are watching the board, and must not see the old pids. */
static void restore_board(int socket)
{
    Board *fresh = plugin_reserve(sizeof *fresh);
    SnapshotChange change;

    copy_state(fresh, saved);
    while (snapshot_receive(socket, &change, sizeof change, NULL) &&
           (change.old_pid || change.old_file.inode))
        apply_change(fresh, &change);
    copy_state(board, fresh);
    munmap(fresh, sizeof *fresh);
    each_process (other)
        other->adopted = true;
    inodes_index();
    board->status.summary.resumed_at = board->status.summary.instructions;
}

static void become_try(const Resources *resources, int socket)
{
    int32_t pid = getpid();

    socket = resources_step_aside(resources, socket);
    if (!snapshot_send(socket, &pid, sizeof pid, -1) || !resources_receive(resources, socket) ||
        !snapshot_send(socket, &pid, sizeof pid, -1))
        _exit(1);
    if (saved)
        restore_board(socket);
    close(socket);
    futex_forget_mappings();
    if (!saved)
        return;
    munmap(saved, sizeof *saved);
    saved = NULL; /* The try and its children may make snapshots of their own. */
    contexts_pass_turn(&board->processes[board->status.snapshot_maker], NOBODY);
}

/* Returns only in a try. The clone() is raw so that the agent is the try's parent, and can collect
 * it like the first process of any run. */
static void serve_tries(const Resources *resources, int connection)
{
    int socket = -1;

    while (snapshot_receive(connection, &(char){0}, 1, &socket) && socket >= 0) {
        farm_image_learn();
        if (syscall(SYS_clone, CLONE_PARENT | SIGCHLD, 0, 0, 0, 0) == 0) {
            close(connection);
            become_try(resources, socket);
            return;
        }
        close(socket);
    }
    _exit(0);
}

/* The image is a grandchild, and so becomes the agent's own child. True in a try. */
static bool fork_image(const Resources *resources, int connection, bool *made)
{
    SnapshotItem item = {ITEM_IMAGE, .original = getpid(), .is_first = process == board->processes};
    int status = 0;
    pid_t child = farm_image_fork();

    if (child != 0) {
        *made = child > 0 && (TEMP_FAILURE_RETRY(waitpid(child, &status, 0)) < 0 || status == 0);
        return false;
    }
    resources_drop(resources);
    if (item.is_first) {
        saved = plugin_reserve(sizeof *saved);
        copy_state(saved, board);
    }
    pid_t image = (pid_t)syscall(SYS_clone, SIGCHLD, 0, 0, 0, 0);
    if (image != 0) {
        item.pid = image;
        _exit(image < 0 || !snapshot_send(connection, &item, sizeof item, -1));
    }
    serve_tries(resources, connection);
    return true;
}

bool snapshot_join(void)
{
    board->status.no_snapshot |= board->status.uses_epoll && !epolls_save();
    if (board->status.no_snapshot)
        return false;

    int connection = connect_to_agent();
    Resources *resources = connection < 0 ? NULL : resources_send(connection);
    bool made = false;

    if (resources && fork_image(resources, connection, &made))
        return true;
    if (resources)
        resources_free(resources);
    if (connection >= 0)
        close(connection);
    board->status.no_snapshot |= !made;
    return false;
}

static bool is_wanted(void)
{
    char path[PATH_MAX];
    int count = 0;

    each_process (other)
        count++;
    snprintf(path, sizeof path, "%s/" SNAPSHOT_SOCKET, getenv(HOOK_NOTES) ?: "");
    return !board->status.no_snapshot && !*board->status.summary.inexact &&
           count <= SNAPSHOT_PROCESSES && access(path, F_OK) == 0;
}

static void conclude(void)
{
    SnapshotItem item = {.kind = board->status.no_snapshot ? ITEM_ABANDONED : ITEM_COMPLETE};
    int connection = connect_to_agent();

    if (connection < 0)
        return;
    snapshot_send(connection, &item, sizeof item, -1);
    TEMP_FAILURE_RETRY(read(connection, &(char){0}, 1));
    close(connection);
}

/* Epolls are saved even if no snapshot is wanted, since that can change them. */
void snapshot_make(void)
{
    board->status.no_snapshot = !is_wanted();
    if (board->status.no_snapshot && !board->status.uses_epoll)
        return;
    board->status.snapshot_maker = processes_index(process);
    each_process (other)
        if (other != process && other->state != PROCESS_ZOMBIE) {
            contexts_pass_turn(other, JOIN_SNAPSHOT);
            contexts_wait_for_turn();
        }
    if (snapshot_join())
        contexts_wait_for_turn();
    else
        conclude();
    board->status.running = (int32_t)(self - board->threads);
}
