/* Loading, and what happens to each block that QEMU translates. */
#include "workers/plugin/plugin.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

int qemu_plugin_version = QEMU_API_VERSION;

Board *board;
Guest guest;
uintptr_t guest_base;
bool concurrent;

static bool attached;
static bool learning;

void plugin_fault(const char *what)
{
    snprintf(board->status.fault, sizeof board->status.fault, "%s: %s", what, strerror(errno));
}

void *plugin_reserve(size_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE,
                        MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    if (memory != MAP_FAILED)
        return memory;
    plugin_fault("cannot get memory");
    return NULL;
}

/* Not at loading: an emulator that is kept warm loads us once, and forks for each run. */
static void attach(uint64_t address, const void *host)
{
    if (attached)
        return;
    attached = true;
    guest_base = (uintptr_t)host - address;
    concurrent = board->status.concurrent;
    learning = (board->plan.flags & PLAN_LEARN) && learn_start();
    board->status.attached++;
    threads_attach();
}

static bool learns_at(Place place)
{
    Place mark = place_make(place_module(place), 0);
    return learning && concurrent &&
           (!(board->plan.flags & PLAN_MARKED) ||
            (place_module(place) >= MODULE_FIRST_FILE && points_any(mark, mark)));
}

/* Whether a block that was translated ahead, with no points, will do for this run. */
static bool block_will_do(uint64_t address, const void *host, size_t size)
{
    attach(address, host);
    Place first = modules_place_of(address);
    return !learns_at(first) && !points_any(first, first + size - 1);
}

static void on_translate(QemuId id, QemuBlock *handle)
{
    static Block block; /* QEMU translates under a lock. */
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
    void *host = block.count ? qemu_plugin_insn_haddr(block.insns[0].handle) : NULL;
    if (!host)
        return;
    if (&farm_translating_ahead && farm_translating_ahead) {
        points_instrument(&block, false);
        return;
    }
    attach(block.insns[0].address, host);
    modules_place(&block);
    points_instrument(&block, points_any(block.insns[0].place, block.insns[block.count - 1].place));
    if (learns_at(block.insns[0].place))
        learn_instrument(&block);
}

static void on_thread_start(QemuId id, unsigned cpu)
{
    (void)id;
    (void)cpu;
    if (gettid() == getpid())
        return;
    threads_adopt();
    points_moment(MOMENT_THREAD_START);
}

void plugin_become_concurrent(bool threaded)
{
    if (concurrent)
        return;
    concurrent = true;
    if (learning && !threaded && farm_translate_again)
        farm_translate_again();
}

static void after_fork(void)
{
    conductor_after_fork();
    points_forget_thread();
    self = NULL;
}

static bool map_board(const char *path)
{
    struct stat status;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0)
        return false;
    bool whole = fstat(fd, &status) == 0 && status.st_size == sizeof *board;
    board = mmap(NULL, sizeof *board, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0);
    close(fd);
    if (!whole || board == MAP_FAILED)
        return false;
    madvise(board, sizeof *board, MADV_RANDOM); /* Reading ahead would fill its holes. */
    return true;
}

/* A process that cannot reach the board runs free: refusing to load would fail the test. If that
 * is the first process, the engine sees that nobody attached. */
int qemu_plugin_install(QemuId id, const QemuInfo *info, int argc, char **argv)
{
    static const char *const names[GUEST_COUNT] = {"arm", "i386", "x86_64", "aarch64"};
    static const char option[] = "board=";

    while (guest < GUEST_COUNT && strcmp(info->target_name, names[guest]) != 0)
        guest++;
    if (guest == GUEST_COUNT || argc != 1 || strncmp(argv[0], option, strlen(option)) != 0)
        return -1;
    if (!map_board(argv[0] + strlen(option)))
        return 0;

    if (&farm_block_will_do)
        farm_block_will_do = block_will_do;
    pthread_atfork(NULL, NULL, after_fork);
    qemu_plugin_register_vcpu_init_cb(id, on_thread_start);
    qemu_plugin_register_vcpu_tb_trans_cb(id, on_translate);
    syscalls_register(id);
    return 0;
}
