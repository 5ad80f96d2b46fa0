/* Checkpoints: the state of the machine, kept within its own process so that a rollback takes
 * microseconds and translated code outlasts it. This file keeps the threads' CPUs. */
#include "guest.h"

#include "checkpoint.h"
#include "gdbstub/user.h"

WRAP(gdb_signalled);

typedef struct {
    CPUState *cpu;
    CPUArchState registers;
    TaskState task;
} SavedCpu;

typedef struct {
    GArray *cpus; /* SavedCpu */
    CPUState *current;
} Checkpoint;

int checkpoint_depth;
unsigned checkpoints_made;

static Checkpoint checkpoints[MAX_CHECKPOINT_DEPTH];
static GPtrArray *retired; /* CPUState */

/* While it was out of the list, QEMU may have dropped code that it would still jump to. */
static void enlist(CPUState *cpu)
{
    cpu_list_add(cpu);
    tcg_flush_jmp_cache(cpu);
}

static void retire(CPUState *cpu)
{
    cpu_list_remove(cpu);
    g_ptr_array_add(retired, cpu);
}

CPUState *checkpoint_reuse_cpu(void)
{
    CPUState *cpu =
        retired && retired->len ? g_ptr_array_steal_index(retired, retired->len - 1) : NULL;
    if (cpu)
        enlist(cpu);
    return cpu;
}

void checkpoint_retire_cpu(CPUState *cpu)
{
    retire(cpu);
#ifdef TARGET_I386
    /* As QEMU does when it frees one. Later mappings must go where they would have. */
    target_munmap(cpu_env(cpu)->gdt.base, sizeof(uint64_t) * TARGET_GDT_ENTRIES);
#endif
}

void farm_checkpoint_push(void)
{
    Checkpoint *checkpoint = &checkpoints[checkpoint_depth++];
    CPUState *cpu = NULL;

    checkpoints_made++;
    retired = retired ?: g_ptr_array_new();
    checkpoint->cpus = checkpoint->cpus ?: g_array_new(false, false, sizeof(SavedCpu));
    checkpoint->current = thread_cpu;
    g_array_set_size(checkpoint->cpus, 0);
    CPU_FOREACH (cpu) {
        g_array_set_size(checkpoint->cpus, checkpoint->cpus->len + 1);
        SavedCpu *saved = &g_array_index(checkpoint->cpus, SavedCpu, checkpoint->cpus->len - 1);
        saved->cpu = cpu;
        memcpy(&saved->registers, cpu_env(cpu), sizeof saved->registers);
        saved->task = *get_task_state(cpu);
    }
    undo_push();
    pages_push();
}

static bool has_cpu(const Checkpoint *checkpoint, const CPUState *cpu)
{
    for (guint i = 0; i < checkpoint->cpus->len; i++)
        if (g_array_index(checkpoint->cpus, SavedCpu, i).cpu == cpu)
            return true;
    return false;
}

/* The exclusive monitor is among the registers, and this is no switch, so it stays as it was. */
static void restore_cpus(const Checkpoint *checkpoint)
{
    CPUState *cpu = NULL, *next = NULL;

    CPU_FOREACH_SAFE(cpu, next)
    if (!has_cpu(checkpoint, cpu))
        retire(cpu);
    for (guint i = 0; i < checkpoint->cpus->len; i++) {
        const SavedCpu *saved = &g_array_index(checkpoint->cpus, SavedCpu, i);
        if (g_ptr_array_remove(retired, saved->cpu))
            enlist(saved->cpu);
        memcpy(cpu_env(saved->cpu), &saved->registers, sizeof saved->registers);
        *get_task_state(saved->cpu) = saved->task;
    }
    thread_cpu = current_cpu = checkpoint->current;
}

bool farm_checkpoint_restore(void)
{
    undo_restore();
    restore_cpus(&checkpoints[checkpoint_depth - 1]);
    return pages_restore();
}

void farm_checkpoint_drop(void)
{
    pages_drop();
    undo_drop();
    checkpoint_depth--;
}

/* QEMU calls it as a signal ends the guest, before anything that cannot be undone. */
void __wrap_gdb_signalled(CPUArchState *env, int signal)
{
    if (exact_running)
        farm_kernel->dying(signal);
    __real_gdb_signalled(env, signal);
}
