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
#include "hooks.h"
#include "warm.h"

WRAP(loader_exec);
WRAP(qemu_guest_getrandom_nofail);
WRAP(target_cpu_copy_regs);

enum {
    AT_RANDOM_SIZE = 16,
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
    return __real_loader_exec(fd, name, argv, env, registers, info, binary);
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
    if (getenv(HOOK_ZYGOTE))
        zygote_serve();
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

/* The strings lie end to end, as programs that rename themselves expect, and still do after. Gives
 * the auxiliary vector. */
static abi_ulong *renew_stack(const char *const *changes)
{
    abi_ulong *word = g2h_untagged(image->argv);
    abi_ulong next = *word;
    char *old_end = NULL;
    for (int lists = 0; lists < 2; lists++, word++) {
        for (; *word; word++) {
            old_end = strchr(g2h_untagged(*word), '\0') + 1;
            const char *text = changed(g2h_untagged(*word), changes);
            size_t size = strlen(text) + 1;
            memmove(g2h_untagged(next), text, size);
            *word = next;
            next += (abi_ulong)size;
        }
    }
    for (char *rest = g2h_untagged(next); rest < old_end; rest++)
        *rest = '\0';
    return word;
}

static void renew_in_place(char **texts, const char *const *changes)
{
    for (; *texts; texts++) {
        const char *text = changed(*texts, changes);
        if (text != *texts)
            strncpy(*texts, text, strlen(*texts));
    }
}

void startup_renew(const char *const *changes)
{
    for (abi_ulong *entry = renew_stack(changes); entry[0] != AT_NULL; entry += 2)
        if (entry[0] == AT_RANDOM)
            __real_qemu_guest_getrandom_nofail(g2h_untagged(entry[1]), AT_RANDOM_SIZE);
    if (keys.start)
        __real_qemu_guest_getrandom_nofail(keys.start, keys.size);
    renew_in_place(own_argv, changes);
    renew_in_place(environ, changes);
    environment_close_gaps();
}
