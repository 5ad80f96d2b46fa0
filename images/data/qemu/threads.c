/* Guest threads in an exact run: running one for a counted stretch, and its system calls. They all
 * share one host thread, so QEMU's own way of starting and ending them is not used. */
#include "guest.h"

#include <linux/futex.h>
#include <sys/syscall.h>

#include "checkpoint.h"
#include "folder_offsets.h"
#include "qemu/rcu.h"
#include "system/cpu-timers.h"

WRAP(cpu_exec);
WRAP(do_syscall);
WRAP(call_rcu1);

const GuestKernel *farm_kernel;
bool exact_running;

static int64_t granted; /* Instructions, by the last resume(). */
static bool paused;
static bool flush_wanted;

int exact_pid(void)
{
    return (int)farm_kernel->host_call(&(HostCall){SYS_getpid});
}

void exact_start(CPUState *cpu)
{
    TaskState *task = get_task_state(cpu);

    current_cpu = cpu;
    tcg_cflags_set(cpu, CF_USE_ICOUNT);
    signals_start();
    exact_running = true;
    farm_kernel->start(cpu);
    task->ts_tid = exact_pid();
    task->start_boottime = 0;
    layout_vary(task->info);
}

static void clear_exclusive_monitor(CPUState *cpu)
{
#ifdef TARGET_ARM
    cpu_env(cpu)->exclusive_addr = -1;
#endif
}

void farm_thread_enter(CPUState *cpu)
{
    thread_cpu = current_cpu = cpu;
    clear_exclusive_monitor(cpu);
}

void farm_thread_run(CPUState *cpu)
{
    cpu_loop(cpu_env(cpu));
}

uint64_t farm_thread_registers(void)
{
    const CPUArchState *env = cpu_env(thread_cpu);
    uint64_t hash = thread_cpu->cc->get_pc(thread_cpu);
#ifdef TARGET_AARCH64
    for (size_t i = 0; i < ARRAY_SIZE(env->xregs); i++)
        hash = hash * 0x100000001b3U + env->xregs[i];
#else
    for (size_t i = 0; i < ARRAY_SIZE(env->regs); i++)
        hash = hash * 0x100000001b3U + env->regs[i];
#endif
    return hash;
}

int64_t farm_thread_progress(void)
{
    return granted - thread_cpu->icount_extra - thread_cpu->neg.icount_decr.u16.low;
}

void farm_thread_stop(uintptr_t host_pc)
{
    thread_cpu->exception_index = EXCP_INTERRUPT;
    cpu_loop_exit_restore(thread_cpu, host_pc);
}

void farm_thread_interrupt(void)
{
    cpu_exit(thread_cpu);
}

void farm_code_forget(uint64_t address, uint64_t size)
{
    mmap_lock();
    tb_invalidate_phys_range(address, address + size - 1);
    mmap_unlock();
}

void farm_code_forget_all(void)
{
    flush_wanted = true;
    cpu_exit(thread_cpu);
}

void *farm_guest_memory(uint64_t address)
{
    return g2h(thread_cpu, address);
}

bool farm_guest_has(const void *address)
{
    return h2g_valid(address) && (page_get_flags(h2g_nocheck(address)) & PAGE_VALID);
}

bool farm_guest_can_use(const void *word, bool writes)
{
    return page_check_range(h2g_nocheck(word), sizeof(uint32_t), writes ? PAGE_WRITE : PAGE_READ);
}

/* A try has no thread of QEMU's own to free things later, and an exact run needs none. */
static struct rcu_head *garbage;

void __wrap_call_rcu1(struct rcu_head *head, RCUCBFunc *func)
{
    if (!exact_running) {
        __real_call_rcu1(head, func);
        return;
    }
    *head = (struct rcu_head){garbage, func};
    garbage = head;
}

static void collect_garbage(void)
{
    for (struct rcu_head *head; (head = garbage);) {
        garbage = head->next;
        head->func(head);
    }
}

/* Outside QEMU's "running" state, since other threads may run meanwhile. */
static void ask_for_instructions(CPUState *cpu)
{
    cpu_exec_end(cpu);
    process_queued_cpu_work(cpu);
    collect_garbage();
    granted = farm_kernel->resume();
    if (flush_wanted)
        tb_flush(cpu);
    flush_wanted = false;
    cpu_exec_start(cpu);
    cpu->neg.icount_decr.u16.low = MIN(granted, UINT16_MAX);
    cpu->icount_extra = granted - cpu->neg.icount_decr.u16.low;
}

/* QEMU also stops for reasons of its own, such as a full cache. Those differ between runs, so its
 * main loop, which clears the exclusive monitor, is not to see them. */
int __wrap_cpu_exec(CPUState *cpu)
{
    if (!exact_running)
        return __real_cpu_exec(cpu);

    const TaskState *task = get_task_state(cpu);
    int trap = EXCP_INTERRUPT;
    while (trap == EXCP_INTERRUPT && !task->signal_pending) {
        ask_for_instructions(cpu);
        if (task->signal_pending)
            break;
        paused = false;
        trap = __real_cpu_exec(cpu);
        farm_kernel->ran(farm_thread_progress(), paused || trap == EXCP_YIELD);
    }
    clear_exclusive_monitor(cpu);
    return trap;
}

#ifdef TARGET_I386
#include "exec/helper-proto.h"
WRAP(helper_pause);
WRAP(helper_rdpid);
WRAP(cpu_get_tsc);

void __wrap_helper_pause(CPUX86State *env)
{
    paused = true;
    __real_helper_pause(env);
}

target_ulong __wrap_helper_rdpid(CPUX86State *env)
{
    unsigned cpu = 0;
    if (!exact_running)
        return __real_helper_rdpid(env);
    farm_kernel->host_call(&(HostCall){SYS_getcpu, {(long)&cpu}});
    return cpu;
}

uint64_t __wrap_cpu_get_tsc(CPUX86State *env)
{
    return exact_running ? farm_kernel->clock() : __real_cpu_get_tsc(env);
}
#else
WRAP(cpu_get_clock);

/* ARM's generic timer. */
int64_t __wrap_cpu_get_clock(void)
{
    return exact_running ? farm_kernel->clock() : __real_cpu_get_clock();
}
#endif

static abi_long start_thread(CPUArchState *env, const GuestCall *call)
{
#ifdef TARGET_CLONE_BACKWARDS
    const abi_ulong tls = call->args[3], child_word = call->args[4];
#else
    const abi_ulong child_word = call->args[3], tls = call->args[4];
#endif
    const abi_ulong flags = call->args[0], stack = call->args[1], parent_word = call->args[2];
    const TaskState *parent = get_task_state(env_cpu(env));
    CPUArchState *child = cpu_copy(env);
    TaskState *task = get_task_state(env_cpu(child)) ?: g_new(TaskState, 1); /* A reused CPU's. */

    *task = (TaskState){0};
    init_task_state(task);
    task->start_boottime = 0;
    task->bprm = parent->bprm;
    task->info = parent->info;
    task->signal_mask = parent->signal_mask;
    task->child_tidptr = flags & CLONE_CHILD_CLEARTID ? child_word : 0;
    env_cpu(child)->opaque = task;
    cpu_clone_regs_child(child, stack, flags);
    if (flags & CLONE_SETTLS)
        cpu_set_tls(child, tls);

    task->ts_tid = farm_kernel->thread_start(env_cpu(child), child_word);
    if (flags & CLONE_CHILD_SETTID)
        put_user_u32(task->ts_tid, child_word);
    if (flags & CLONE_PARENT_SETTID)
        put_user_u32(task->ts_tid, parent_word);
    return task->ts_tid;
}

static void end_thread(CPUState *cpu)
{
    TaskState *task = get_task_state(cpu);

    if (task->child_tidptr && put_user_u32(0, task->child_tidptr) == 0)
        farm_kernel->host_call(
            &(HostCall){SYS_futex, {(long)g2h(cpu, task->child_tidptr), FUTEX_WAKE, INT_MAX}});
    /* A signal from outside needs some thread to arrive in. */
    farm_thread_enter(cpu == first_cpu ? CPU_NEXT(cpu) : first_cpu);
    if (checkpoints_made) {
        checkpoint_retire_cpu(cpu);
    } else {
        object_unparent(OBJECT(cpu));
        object_unref(OBJECT(cpu));
        g_free(task);
    }
    farm_kernel->thread_end();
}

static CallKind kind_of(int number, abi_ulong first_argument)
{
    static const uint8_t kinds[] = {
#include "call_kinds.h"
    };
    if (number == TARGET_NR_clone)
        return (first_argument & (CLONE_VM | CLONE_VFORK)) == CLONE_VM ? CALL_THREAD : CALL_FORK;
    return number >= 0 && number < ARRAY_SIZE(kinds) ? kinds[number] : CALL_OTHER;
}

abi_long __wrap_do_syscall(CPUArchState *env, int number, abi_long a, abi_long b, abi_long c,
                           abi_long d, abi_long e, abi_long f, abi_long g, abi_long h)
{
    const abi_ulong whole_thread = CLONE_FS | CLONE_FILES | CLONE_SIGHAND | CLONE_THREAD;
    const GuestCall call = {
        kind_of(number, a),
        number,
        {(abi_ulong)a, (abi_ulong)b, (abi_ulong)c, (abi_ulong)d, (abi_ulong)e, (abi_ulong)f}};
    abi_long result = 0;

    if (!exact_running) {
        result = __real_do_syscall(env, number, a, b, c, d, e, f, g, h);
        folder_offsets_mend(&call, result);
        return result;
    }
    farm_kernel->before_call(&call);
    abi_ulong before = undo_before_call(&call);
    if (call.kind == CALL_EXIT && CPU_NEXT(first_cpu))
        end_thread(env_cpu(env));
    if (call.kind == CALL_THREAD)
        result = (a & whole_thread) == whole_thread ? start_thread(env, &call) : -TARGET_EINVAL;
    else
        result = __real_do_syscall(env, number, a, b, c, d, e, f, g, h);
    undo_after_call(&call, before);
    if (call.kind == CALL_FORK && result == 0)
        get_task_state(env_cpu(env))->ts_tid = exact_pid();
    farm_kernel->after_call(&call, is_error(result) ? (int64_t)result : (int64_t)(abi_ulong)result);
    return result;
}
