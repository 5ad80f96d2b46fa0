/* Futexes. Waiters are woken in the order in which they came. */
#include "workers/plugin/kernel/calls.h"

#include <linux/futex.h>
#include <string.h>

enum {
    ANY_BITS = -1,
    LOCK_PI2 = 13,
};

static bool may_share;
static HostMapping last_mapping; /* Looking one up is slow. */

void futex_expect_shared(void)
{
    may_share = true;
}

void futex_forget_mappings(void)
{
    last_mapping.end = 0;
}

/* Over an overlay, only stat() gives the device by which the file is known elsewhere. */
static bool find_mapping(uintptr_t address)
{
    struct stat status;

    if (!mappings_find(address, &last_mapping))
        return false;
    if (last_mapping.shared && stat(last_mapping.path, &status) == 0) {
        last_mapping.device = status.st_dev;
        last_mapping.inode = status.st_ino;
    }
    return true;
}

/* In shared memory a word is known by its file, since processes map that at different addresses. */
static FutexKey key_of(const void *word, int operation)
{
    uintptr_t address = (uintptr_t)word;
    const HostMapping *mapping = &last_mapping;

    if ((operation & FUTEX_PRIVATE_FLAG) || !may_share)
        return (FutexKey){self->process, address};
    if ((address < mapping->start || address >= mapping->end) && !find_mapping(address))
        last_mapping = (HostMapping){0};
    if (!mapping->shared)
        return (FutexKey){self->process, address};
    return (FutexKey){
        inodes_number(&(struct stat){.st_dev = mapping->device, .st_ino = mapping->inode}) +
            MAX_PROCESSES,
        mapping->offset + (address - mapping->start)};
}

static BoardThread *first_waiter(FutexKey key, uint32_t bits)
{
    BoardThread *first = NULL;
    each_thread (thread)
        if (thread->wait == WAIT_FUTEX && (thread->futex_bits & bits) &&
            memcmp(&thread->futex, &key, sizeof key) == 0 &&
            (!first || thread->ticket < first->ticket))
            first = thread;
    return first;
}

static long wake(FutexKey key, uint32_t bits, int most)
{
    long woken = 0;
    for (BoardThread *thread; woken < most && (thread = first_waiter(key, bits)); woken++)
        threads_wake(thread);
    return woken;
}

static long wait_on(FutexKey key, uint32_t bits, int64_t deadline)
{
    self->futex = key;
    self->futex_bits = bits;
    long result = scheduler_wait(WAIT_FUTEX, deadline);
    return deadline == NEVER ? result : never_restart(result);
}

static long requeue(const HostCall *call, FutexKey from)
{
    FutexKey to = key_of(call_pointer(call, 4), call_int(call, 1));
    long count = wake(from, ANY_BITS, call_int(call, 2));
    BoardThread *thread = NULL;

    for (int moved = 0; moved < call_int(call, 3) && memcmp(&from, &to, sizeof to) != 0 &&
                        (thread = first_waiter(from, ANY_BITS));
         moved++, count++)
        thread->futex = to;
    return count;
}

static bool compare(int how, int a, int b)
{
    const bool results[] = {
        [FUTEX_OP_CMP_EQ] = a == b, [FUTEX_OP_CMP_NE] = a != b,  [FUTEX_OP_CMP_LT] = (a < b),
        [FUTEX_OP_CMP_LE] = a <= b, [FUTEX_OP_CMP_GT] = (a > b), [FUTEX_OP_CMP_GE] = a >= b};
    return how < (int)COUNT_OF(results) && results[how];
}

/* The host changes the second word, and wakes nobody since nobody waits there. */
static long wake_and_operate(const HostCall *call, FutexKey key)
{
    const int *second = call_pointer(call, 4);
    int encoded = call_int(call, 5);

    if (!farm_guest_can_use(second, false))
        return -EFAULT;
    int before = *second;
    long result = farm_guest_can_use(second, true) ? farm_host_call(call) : -EFAULT;
    if (result < 0)
        return result;
    result = wake(key, ANY_BITS, call_int(call, 2));
    if (compare(encoded >> 24 & 0xf, before, (int)((unsigned)encoded << 20) >> 20))
        result += wake(key_of(second, call_int(call, 1)), ANY_BITS, call_int(call, 3));
    return result;
}

/* The word holds its owner's id. Unlocking hands it straight to the first waiter. */
static long lock(uint32_t *word, FutexKey key, int64_t deadline)
{
    int owner = (int)(*word & FUTEX_TID_MASK);

    if (owner == 0) {
        *word = self->tid;
        return 0;
    }
    if (owner == self->tid)
        return -EDEADLK;
    if (deadline < 0)
        return -EAGAIN;
    *word |= FUTEX_WAITERS;
    long result = wait_on(key, ANY_BITS, deadline);
    return result == -EINTR ? CALL_RESTARTS : result;
}

static long unlock(uint32_t *word, FutexKey key)
{
    if ((int)(*word & FUTEX_TID_MASK) != self->tid)
        return -EPERM;
    BoardThread *heir = first_waiter(key, ANY_BITS);
    *word = heir ? (uint32_t)heir->tid | FUTEX_WAITERS : 0;
    if (heir)
        threads_wake(heir);
    return 0;
}

static long use_lock(const HostCall *call, int command, FutexKey key, int clock)
{
    uint32_t *word = call_pointer(call, 0);

    if (!farm_guest_can_use(word, true))
        return -EFAULT;
    if (command == FUTEX_UNLOCK_PI)
        return unlock(word, key);
    if (command == FUTEX_TRYLOCK_PI)
        return lock(word, key, -1);
    int64_t deadline =
        clock_at(command == LOCK_PI2 ? clock : CLOCK_REALTIME, call_pointer(call, 3));
    return lock(word, key, GREATER(deadline, 0));
}

static long wait_if_equal(const HostCall *call, FutexKey key, uint32_t bits, int64_t deadline)
{
    const int *word = call_pointer(call, 0);

    if (!clock_is_valid(call_pointer(call, 3)) || bits == 0)
        return -EINVAL;
    if (!farm_guest_can_use(word, false))
        return -EFAULT;
    return *word == call_int(call, 2) ? wait_on(key, bits, deadline) : -EAGAIN;
}

static long futex(const HostCall *call)
{
    const int *word = call_pointer(call, 0);
    int operation = call_int(call, 1), command = operation & FUTEX_CMD_MASK;
    int clock = operation & FUTEX_CLOCK_REALTIME ? CLOCK_REALTIME : CLOCK_MONOTONIC;
    FutexKey key = key_of(word, operation);

    if (call->args[0] % sizeof *word != 0)
        return -EINVAL;
    switch (command) {
    case FUTEX_WAIT:
        return wait_if_equal(call, key, ANY_BITS, clock_after(call_pointer(call, 3)));
    case FUTEX_WAIT_BITSET:
        return wait_if_equal(call, key, call_int(call, 5), clock_at(clock, call_pointer(call, 3)));
    case FUTEX_WAKE:
    case FUTEX_WAKE_BITSET:
        return wake(key, command == FUTEX_WAKE ? ANY_BITS : call_int(call, 5),
                    GREATER(call_int(call, 2), 1));
    case FUTEX_CMP_REQUEUE:
        if (!farm_guest_can_use(word, false))
            return -EFAULT;
        return *word == call_int(call, 5) ? requeue(call, key) : -EAGAIN;
    case FUTEX_REQUEUE:
        return requeue(call, key);
    case FUTEX_WAKE_OP:
        return wake_and_operate(call, key);
    case FUTEX_LOCK_PI:
    case LOCK_PI2:
    case FUTEX_TRYLOCK_PI:
    case FUTEX_UNLOCK_PI:
        return use_lock(call, command, key, clock);
    default:
        return -ENOSYS;
    }
}

const CallRow futex_calls[] = {{SYS_futex, futex}, {0}};
