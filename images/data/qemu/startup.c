/* What QEMU gives a program before its first instruction. An exact run's comes from its seed. */
#include "guest.h"

#include <elf.h>
#include <string.h>

#include "address_space.h"
#include "blocks.h"
#include "exact.h"
#include "qapi/error.h"

WRAP(loader_exec);
WRAP(qemu_guest_getrandom);
WRAP(qemu_guest_getrandom_nofail);
WRAP(target_cpu_copy_regs);

enum {
    AT_RANDOM_SIZE = 16,
    MOST_STACK_GAP = 4096,
    STACK_ALIGNMENT = 16,
};

static struct image_info *image;
static bool setting_registers;
static struct {
    void *start;
    size_t size;
} keys; /* AArch64's for pointer authentication. */

int __wrap_loader_exec(int fd, const char *name, char **argv, char **env,
                       struct target_pt_regs *registers, struct image_info *info,
                       struct linux_binprm *binary)
{
    image = info;
    cores_note_program(name);
    address_space_prepare();
    if (farm_kernel)
        layout_prepare();
    return __real_loader_exec(fd, name, argv, env, registers, info, binary);
}

int __wrap_qemu_guest_getrandom(void *into, size_t size, Error **error)
{
    if (!exact_running)
        return __real_qemu_guest_getrandom(into, size, error);
    farm_kernel->random(into, size);
    return 0;
}

static void fill_randomly(void *into, size_t size)
{
    __wrap_qemu_guest_getrandom(into, size, &error_fatal);
}

void __wrap_qemu_guest_getrandom_nofail(void *into, size_t size)
{
    if (setting_registers) {
        keys.start = into;
        keys.size = size;
    }
    __real_qemu_guest_getrandom_nofail(into, size);
}

/* The first stack, as it is rebuilt. */
typedef struct {
    abi_ulong bottom; /* Of what has been pushed. */
    abi_ulong old_start;
    const char *old; /* A copy of what was there. */
} StackBuilder;

static abi_ulong push(StackBuilder *stack, const void *data, size_t size)
{
    stack->bottom -= size;
    memcpy(g2h_untagged(stack->bottom), data, size);
    return stack->bottom;
}

static abi_ulong push_string(StackBuilder *stack, abi_ulong old)
{
    const char *text = stack->old + (old - stack->old_start);
    return push(stack, text, strlen(text) + 1);
}

static void push_auxiliary_data(StackBuilder *stack, abi_ulong *entry)
{
    for (; entry[0] != AT_NULL; entry += 2) {
        uint8_t bytes[AT_RANDOM_SIZE];
        if (entry[0] == AT_RANDOM) {
            fill_randomly(bytes, sizeof bytes);
            entry[1] = push(stack, bytes, sizeof bytes);
        } else if (entry[0] == AT_PLATFORM || entry[0] == AT_BASE_PLATFORM) {
            entry[1] = push_string(stack, entry[1]);
        } else if (entry[0] >= AT_UID && entry[0] <= AT_EGID) {
            entry[1] = GUEST_USER;
        } else if (entry[0] == AT_EXECFN) {
            entry[1] = image->file_string;
        }
    }
}

static void set_stack_pointer(CPUArchState *env, abi_ulong address)
{
#if defined(TARGET_AARCH64)
    env->xregs[31] = address;
#elif defined(TARGET_ARM)
    env->regs[13] = address;
    env->regs[1] = env->regs[2] = 0; /* QEMU had pointed them into the old stack. */
#else
    env->regs[R_ESP] = address;
#endif
}

/* Builds it again GAP bytes lower, with new random bytes. Its strings lie end to end, as programs
 * that rename themselves expect. */
static void renew_stack(size_t gap)
{
    const abi_ulong start = image->start_stack;
    const abi_ulong top = image->file_string + strlen(g2h_untagged(image->file_string)) + 1;
    const size_t table_size = image->saved_auxv + image->auxv_len - start;
    g_autofree abi_ulong *table = g_memdup2(g2h_untagged(start), top - start);
    StackBuilder stack = {top - gap, start, (const char *)table};
    abi_ulong *argv = table + 1, *envp = argv + image->argc + 1;

    memset(g2h_untagged(start), 0, top - start);
    image->file_string = push_string(&stack, image->file_string);
    for (size_t i = image->envc; i-- > 0;)
        envp[i] = push_string(&stack, envp[i]);
    image->env_strings = stack.bottom;
    for (size_t i = image->argc; i-- > 0;)
        argv[i] = push_string(&stack, argv[i]);
    image->arg_strings = stack.bottom;
    push_auxiliary_data(&stack, envp + image->envc + 1);

    stack.bottom -= (stack.bottom - table_size) % STACK_ALIGNMENT;
    image->start_stack = push(&stack, table, table_size);
    image->argv += image->start_stack - start;
    image->envp += image->start_stack - start;
    image->saved_auxv += image->start_stack - start;
    set_stack_pointer(cpu_env(thread_cpu), image->start_stack);
}

/* The last thing that QEMU does before it runs the guest. */
void __wrap_target_cpu_copy_regs(CPUArchState *env, target_pt_regs *registers)
{
    setting_registers = true;
    __real_target_cpu_copy_regs(env, registers);
    setting_registers = false;
    blocks_start(env_cpu(env));
    if (!farm_kernel)
        return;

    uint16_t gap = 0;
    exact_start(env_cpu(env));
    fill_randomly(&gap, sizeof gap);
    renew_stack(gap % MOST_STACK_GAP);
    if (keys.start)
        fill_randomly(keys.start, keys.size);
}
