/* Loading, and what happens to each block that QEMU translates. */
#include "workers/plugin/plugin.h"
#include "workers/plugin/ordering.h"
#include "workers/plugin/scout.h"
#include "workers/plugin/snapshot.h"

#include <fcntl.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int qemu_plugin_version = QEMU_API_VERSION;

Board *board;
Guest guest;
bool steered;
bool concurrent;
bool armed;

static bool learning;

void plugin_fail(const char *what)
{
    snprintf(board->status.fault, sizeof board->status.fault, "%s: %s", what, strerror(errno));
    _exit(127);
}

void plugin_inexact(const char *format, ...)
{
    TraceSummary *summary = &board->status.summary;
    va_list arguments;

    va_start(arguments, format);
    if (!*summary->inexact)
        vsnprintf(summary->inexact, sizeof summary->inexact, format, arguments);
    va_end(arguments);
}

void *plugin_allocate(size_t size)
{
    void *memory = calloc(1, size);
    if (!memory)
        plugin_fail("cannot get memory");
    return memory;
}

void *plugin_reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory == MAP_FAILED)
        plugin_fail("cannot get memory");
    return memory;
}

void *plugin_reserve_table(size_t size)
{
    void *memory = plugin_reserve(size);
    madvise(memory, size, MADV_HUGEPAGE);
    return memory;
}

int64_t plugin_host_time(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (now.tv_sec * SECOND + now.tv_nsec) / MICROSECOND;
}

uint64_t plugin_salt(void)
{
    return random_mix(board->order.seed ^ (uint64_t)board->plan.date << 32);
}

void plugin_random(void *into, size_t size)
{
    for (size_t at = 0; at < size; at += sizeof(uint64_t)) {
        uint64_t word = random_mix(plugin_salt() + ++board->status.entropy);
        memcpy((char *)into + at, &word, LESSER(size - at, sizeof word));
    }
}

static bool watches_everything(void)
{
    return scouting || (learning && !(board->plan.flags & PLAN_MARKED));
}

void plugin_arm(void)
{
    if (armed || board->status.summary.instructions < board->plan.start)
        return;
    if (!board->status.started && board->plan.start > 0) {
        board->status.started = true;
        snapshot_make();
    }
    if (board->status.summary.resumed_at)
        modules_announce_again();
    armed = true;
    ordering_start();
    learning = steered && (board->plan.flags & PLAN_LEARN);
    if (learning)
        learn_start();
    if (steered && (board->plan.flags & PLAN_SCOUT))
        scout_start();
    if (watches_everything() && concurrent && board->plan.start > 0)
        farm_code_forget_all();
    else if (steered)
        modules_forget_watched_code();
}

void plugin_become_concurrent(void)
{
    TraceSummary *summary = &board->status.summary;

    if (concurrent || !steered)
        return;
    concurrent = true;
    summary->concurrent_at = summary->concurrent_at ?: summary->instructions;
    if (watches_everything())
        farm_code_forget_all();
    else if (learning)
        modules_forget_watched_code();
}

static bool learns_at(Place place)
{
    return learning && concurrent &&
           (!(board->plan.flags & PLAN_MARKED) || modules_is_marked(place_module(place)));
}

/* It notes the code's module even before the plan takes effect, to find the code again then. */
static bool watches(uint64_t address, size_t size)
{
    if (!steered)
        return false;
    Place first = modules_place_of(address);
    if (scouting)
        return concurrent;
    if (surveying && place_module(first) == MODULE_GENERATED)
        return true;
    return logs_conflicts || (armed && (learns_at(first) || points_any(first, first + size - 1)));
}

static void on_translate(QemuId id, QemuBlock *handle)
{
    static Block block;
    (void)id;

    block.handle = handle;
    block.count = LESSER(qemu_plugin_tb_n_insns(handle), COUNT_OF(block.insns));
    block.thumb = false;
    for (size_t i = 0; i < block.count; i++) {
        Insn *insn = &block.insns[i];
        insn->handle = qemu_plugin_tb_get_insn(handle, i);
        insn->address = qemu_plugin_insn_vaddr(insn->handle);
        insn->size = qemu_plugin_insn_data(insn->handle, insn->bytes, sizeof insn->bytes);
        block.thumb |= guest == GUEST_ARM && (insn->size == 2 || insn->address % 4 != 0);
    }
    if (block.count == 0)
        return;
    modules_place(&block);
    if (scouting) {
        scout_instrument(&block);
        return;
    }
    if (surveying)
        survey_note_places(&block);
    if (steered && armed)
        points_instrument(&block);
    if (logs_conflicts)
        conflicts_instrument(&block);
    if (learns_at(block.insns[0].place))
        learn_instrument(&block);
    debug_instrument(&block);
}

/* Not at loading: an emulator that is kept warm loads us once, and forks for each run. */
static void start(GuestCpu *cpu)
{
    concurrent = steered && board->status.concurrent;
    processes_attach(cpu);
    debug_start();
}

static bool map_board(const char *path)
{
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (board == MAP_FAILED)
        return false;
    madvise(board, sizeof *board, MADV_RANDOM); /* Reading ahead would fill its holes. */
    return true;
}

/* Its options are board=PATH and guest=NAME, which is QEMU's name for the job's architecture. */
int qemu_plugin_install(QemuId id, const QemuInfo *info, int argc, char **argv)
{
    static const char *const names[GUEST_COUNT] = {"arm", "i386", "x86_64", "aarch64"};
    static const GuestKernel kernel = {
        .start = start,
        .resume = scheduler_resume,
        .ran = scheduler_ran,
        .watches = watches,
        .before_call = syscalls_before,
        .after_call = syscalls_after,
        .host_call = kernel_call,
        .thread_start = threads_start,
        .thread_end = threads_end,
        .process_end = processes_end,
        .dying = scout_dying,
        .host_segment = ipc_host_segment,
        .clock = clock_counter,
        .random = plugin_random,
    };

    while (guest < GUEST_COUNT && strcmp(info->target_name, names[guest]) != 0)
        guest++;
    if (guest == GUEST_COUNT || argc != 2 || !map_board(strchr(argv[0], '=') + 1))
        return -1;
    steered = strcmp(strchr(argv[1], '=') + 1, info->target_name) == 0;
    kernel_start();
    farm_kernel = &kernel;
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    return 0;
}
