/* What QEMU gives a program before its first instruction, and so must give each warm run anew. */
#include "guest.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

#include "address_space.h"
#include "environment.h"
#include "exact.h"
#include "hooks.h"
#include "qapi/error.h"
#include "warm.h"

WRAP(loader_exec);
WRAP(qemu_guest_getrandom);
WRAP(qemu_guest_getrandom_nofail);
WRAP(target_cpu_copy_regs);

enum {
    AT_RANDOM_SIZE = 16,
    MOST_STACK_GAP = 4096,
    STACK_ALIGNMENT = 16,
    MOST_MAPPINGS = 32,
};

typedef struct {
    char path[PATH_MAX];
    char *start;
    size_t size;
    off_t offset;
    int protection;
    struct stat file;
} Mapping;

static char **own_argv; /* QEMU's copy, for /proc/self/cmdline. */
static struct image_info *image;
static bool setting_registers;
static struct {
    void *start;
    size_t size;
} keys; /* AArch64's for pointer authentication. */
static Mapping mappings[MOST_MAPPINGS];
static size_t mapping_count;

int __wrap_loader_exec(int fd, const char *name, char **argv, char **env,
                       struct target_pt_regs *registers, struct image_info *info,
                       struct linux_binprm *binary)
{
    own_argv = argv;
    image = info;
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

/* The last thing that QEMU does before it runs the guest. */
void __wrap_target_cpu_copy_regs(CPUArchState *env, target_pt_regs *registers)
{
    setting_registers = true;
    __real_target_cpu_copy_regs(env, registers);
    setting_registers = false;

    const char *const *changes = getenv(HOOK_ZYGOTE) ? zygote_serve() : NULL;
    uint16_t gap = 0;
    if (farm_kernel) {
        exact_start(env_cpu(env));
        fill_randomly(&gap, sizeof gap);
    }
    if (farm_kernel || changes)
        startup_renew(changes ?: (const char *const[]){NULL}, gap % MOST_STACK_GAP);
}

static bool note_mapping(char *line)
{
    char *at = NULL;
    uintptr_t start = strtoumax(line, &at, 16);
    uintptr_t end = strtoumax(at + 1, &at, 16);
    const char *rights = at + 1;
    char *path = strchr(at, '/');
    if (!path || start - guest_base != (abi_ulong)(start - guest_base) ||
        !(page_get_flags((abi_ulong)(start - guest_base)) & PAGE_VALID))
        return true;
    if (mapping_count == MOST_MAPPINGS)
        return false;

    Mapping *mapping = &mappings[mapping_count++];
    path[strcspn(path, "\n")] = '\0';
    snprintf(mapping->path, sizeof mapping->path, "%s", path);
    mapping->start = (char *)start;
    mapping->size = end - start;
    mapping->offset = (off_t)strtoumax(rights + strlen("rwxp"), NULL, 16);
    mapping->protection = (rights[0] == 'r' ? PROT_READ : 0) | (rights[1] == 'w' ? PROT_WRITE : 0) |
                          (rights[2] == 'x' ? PROT_EXEC : 0);
    return stat(path, &mapping->file) == 0;
}

bool startup_note_mappings(void)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    if (!maps)
        return false;
    char line[8192];
    bool known = true;
    while (known && fgets(line, sizeof line, maps))
        known = note_mapping(line);
    fclose(maps);
    return known;
}

/* The loader has cleared the end of a writable segment, so what differs from the file is kept. */
static bool remap(const Mapping *mapping, int fd)
{
    char *fresh = mmap(NULL, mapping->size, mapping->protection, MAP_PRIVATE, fd, mapping->offset);
    if (fresh == MAP_FAILED)
        return false;
    for (size_t at = 0; mapping->protection & PROT_WRITE && at < mapping->size;
         at += TARGET_PAGE_SIZE)
        if (memcmp(fresh + at, mapping->start + at, TARGET_PAGE_SIZE) != 0)
            memcpy(fresh + at, mapping->start + at, TARGET_PAGE_SIZE);
    return mremap(fresh, mapping->size, mapping->size, MREMAP_MAYMOVE | MREMAP_FIXED,
                  mapping->start) != MAP_FAILED;
}

bool startup_remap(void)
{
    bool same = true;
    for (const Mapping *mapping = mappings; same && mapping < mappings + mapping_count; mapping++) {
        struct stat file;
        int fd = open(mapping->path, O_RDONLY | O_CLOEXEC);
        if (fd < 0)
            return false;
        same = fstat(fd, &file) == 0 && file.st_size == mapping->file.st_size &&
               memcmp(&file.st_mtim, &mapping->file.st_mtim, sizeof file.st_mtim) == 0 &&
               remap(mapping, fd);
        close(fd);
    }
    return same;
}

static const char *changed(const char *text, const char *const *changes)
{
    for (; *changes; changes += 2)
        if (strcmp(text, changes[0]) == 0)
            return changes[1];
    return text;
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

static abi_ulong push_string(StackBuilder *stack, abi_ulong old, const char *const *changes)
{
    const char *text = changed(stack->old + (old - stack->old_start), changes);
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
            entry[1] = push_string(stack, entry[1], (const char *const[]){NULL});
        } else if (farm_kernel && entry[0] >= AT_UID && entry[0] <= AT_EGID) {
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

/* The result does not depend on the length of the strings that are replaced. They lie end to end,
 * as programs that rename themselves expect. */
static void renew_stack(const char *const *changes, size_t gap)
{
    const abi_ulong start = image->start_stack;
    const abi_ulong top = image->file_string + strlen(g2h_untagged(image->file_string)) + 1;
    const size_t table_size = image->saved_auxv + image->auxv_len - start;
    g_autofree abi_ulong *table = g_memdup2(g2h_untagged(start), top - start);
    StackBuilder stack = {top - gap, start, (const char *)table};
    abi_ulong *argv = table + 1, *envp = argv + image->argc + 1;

    memset(g2h_untagged(start), 0, top - start);
    image->file_string = push_string(&stack, image->file_string, (const char *const[]){NULL});
    for (size_t i = image->envc; i-- > 0;)
        envp[i] = push_string(&stack, envp[i], changes);
    image->env_strings = stack.bottom;
    for (size_t i = image->argc; i-- > 0;)
        argv[i] = push_string(&stack, argv[i], changes);
    image->arg_strings = stack.bottom;
    push_auxiliary_data(&stack, envp + image->envc + 1);

    stack.bottom -= (stack.bottom - table_size) % STACK_ALIGNMENT;
    image->start_stack = push(&stack, table, table_size);
    image->argv += image->start_stack - start;
    image->envp += image->start_stack - start;
    image->saved_auxv += image->start_stack - start;
    set_stack_pointer(cpu_env(thread_cpu), image->start_stack);
}

static void renew_in_place(char **texts, const char *const *changes)
{
    for (; *texts; texts++) {
        const char *text = changed(*texts, changes);
        if (text != *texts)
            strncpy(*texts, text, strlen(*texts));
    }
}

void startup_renew(const char *const *changes, size_t gap)
{
    renew_stack(changes, gap);
    if (keys.start)
        fill_randomly(keys.start, keys.size);
    renew_in_place(own_argv, changes);
    renew_in_place(environ, changes);
    environment_close_gaps();
}
