/* What happens around each of the guest's system calls: the moments at which plans hold threads,
 * and what learning needs to know. The flags used here are the same in all four guests as on the
 * host. */
#include "workers/plugin/ordering.h"
#include "workers/plugin/scout.h"
#include "workers/plugin/shadow.h"

#include <linux/futex.h>
#include <string.h>
#include <sys/mman.h>

enum {
    CALL_COST = 500 /* Instructions. */
};

static bool futex_waits(const GuestCall *call)
{
    int operation = (int)call->args[1] & FUTEX_CMD_MASK;
    return call->kind == CALL_FUTEX && (operation == FUTEX_WAIT || operation == FUTEX_WAIT_BITSET ||
                                        operation == FUTEX_LOCK_PI);
}

static bool uses_clock(const GuestCall *call)
{
    return call->kind == CALL_CLOCK || call->kind == CALL_TIMER || call->kind == CALL_SLEEP ||
           (futex_waits(call) && call->args[3]);
}

static void visit_moments(const GuestCall *call)
{
    if (uses_clock(call))
        points_moment(MOMENT_CLOCK);
    switch (call->kind) {
    case CALL_OTHER:
    case CALL_SLEEP:
    case CALL_SYSTEM_V:
        learn_syscall(CALL_OTHER);
        points_moment(MOMENT_SYSCALL);
        break;
    case CALL_KILL:
        learn_syscall(CALL_KILL);
        points_moment(MOMENT_SIGNAL);
        break;
    case CALL_EXIT:
        points_moment(MOMENT_THREAD_EXIT);
        shadow_thread_exit();
        break;
    case CALL_EXIT_GROUP:
        points_moment(MOMENT_PROCESS_EXIT);
        break;
    default:
        if (futex_waits(call))
            points_moment(MOMENT_WAIT);
    }
}

void syscalls_before(const GuestCall *call)
{
    scout_before_call(call);
    scheduler_charge(CALL_COST);
    scheduler_hash(random_mix(call->args[0] ^ (uint64_t)call->number << 48) ^ call->args[1]);
    visit_moments(call);
    ordering_before_call(call);
    stacks_before_call(call);
    if (call->kind == CALL_THREAD || call->kind == CALL_FORK)
        board->status.concurrent |= steered;
    if (call->kind == CALL_THREAD)
        learn_spawn();
    else if (call->kind == CALL_FORK)
        learn_syscall(CALL_FORK);
    else if (call->kind == CALL_SIGRETURN)
        learn_handler_returned();
    else if (call->kind == CALL_ADVISE)
        board->status.no_snapshot |= call->args[2] == MADV_WIPEONFORK; /* QEMU ignores DONTFORK. */
}

/* The call succeeded, so its pointer is good. The handler comes first in every guest's struct. */
static void after_sigaction(const GuestCall *call)
{
    uint64_t signal = call->args[0], handler = 0;
    bool is_fault = signal == SIGSEGV || signal == SIGBUS || signal == SIGILL || signal == SIGFPE ||
                    signal == SIGTRAP || signal == SIGABRT;

    if (call->args[1] == 0)
        return;
    signals_note_action(farm_signal_of_guest((int)signal));
    memcpy(&handler, farm_guest_memory(call->args[1]),
           guest == GUEST_ARM || guest == GUEST_I386 ? 4 : 8);
    if (is_fault || handler <= (uintptr_t)SIG_IGN)
        return;
    learn_handler(handler);
    plugin_become_concurrent();
}

static void after_mmap(const GuestCall *call, uint64_t address)
{
    modules_forget(address, call->args[1]);
    futex_forget_mappings();
    if ((call->args[3] & MAP_SHARED) && (call->args[2] & PROT_WRITE))
        shadow_shared_mapping(address, call->args[1]);
    if (call->args[3] & MAP_SHARED)
        futex_expect_shared();
}

static void after_success(const GuestCall *call, int64_t result)
{
    if (call->kind == CALL_THREAD || call->kind == CALL_FORK) {
        plugin_become_concurrent();
        points_moment(result > 0 ? MOMENT_SPAWNED : MOMENT_THREAD_START);
    } else if (call->kind == CALL_FUTEX && (futex_waits(call) || result > 0)) {
        points_moment(futex_waits(call) ? MOMENT_WOKEN : MOMENT_WOKE_ANOTHER);
    } else if (call->kind == CALL_SLEEP) {
        points_moment(MOMENT_SLEEP);
    } else if (call->kind == CALL_SIGACTION) {
        after_sigaction(call);
    } else if (call->kind == CALL_MMAP) {
        after_mmap(call, result);
    } else if (call->kind == CALL_MUNMAP) {
        modules_forget(call->args[0], call->args[1]);
    } else if (call->kind == CALL_SYSTEM_V) {
        futex_expect_shared();
    }
}

void syscalls_after(const GuestCall *call, int64_t result)
{
    if (call->kind == CALL_FORK && result == 0)
        processes_begin_child();
    scout_after_call(call, result);
    ordering_after_call(call, result);
    scheduler_hash(result);
    conflicts_after_call(call, result);
    if (result == -EMFILE)
        rights_note_no_descriptors();
    if (call->kind == CALL_OTHER || call->kind == CALL_SYSTEM_V)
        threads_wake_io();
    if (result >= 0 || result <= -4096)
        after_success(call, result);
    scheduler_maybe_end_turn();
}
