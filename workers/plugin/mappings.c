/* Reads the host's list of this process's mappings. No guest code runs meanwhile, so the guest
 * never sees the descriptor that this takes. */
#include "workers/plugin/plugin.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sysmacros.h>

static void parse(char *line, HostMapping *mapping)
{
    char *at = NULL;

    mapping->start = strtoull(line, &at, 16);
    mapping->end = strtoull(at + 1, &at, 16);
    mapping->protection = (at[1] == 'r' ? PROT_READ : 0) | (at[2] == 'w' ? PROT_WRITE : 0) |
                          (at[3] == 'x' ? PROT_EXEC : 0);
    mapping->shared = at[4] == 's';
    mapping->offset = strtoull(at + strlen(" rwxp "), &at, 16);
    unsigned major = strtoul(at, &at, 16), minor = strtoul(at + 1, &at, 16);
    mapping->device = makedev(major, minor);
    mapping->inode = strtoull(at, &at, 10);
    at += strspn(at, " ");
    at[strcspn(at, "\n")] = '\0';
    *(char *)mempcpy(mapping->path, at, strnlen(at, sizeof mapping->path - 1)) = '\0';
}

bool mappings_each(bool (*visit)(const HostMapping *mapping, void *data), void *data)
{
    FILE *maps = fopen("/proc/self/maps", "re");
    HostMapping mapping;
    char *line = NULL;
    size_t room = 0;
    bool done = false;

    while (maps && !done && getline(&line, &room, maps) > 0) {
        parse(line, &mapping);
        done = visit(&mapping, data);
    }
    free(line);
    if (maps)
        fclose(maps);
    return done;
}

static bool copy_if_it_holds(const HostMapping *mapping, void *data)
{
    HostMapping *wanted = data;
    bool holds = wanted->start >= mapping->start && wanted->start < mapping->end;
    if (holds)
        *wanted = *mapping;
    return holds;
}

bool mappings_find(uintptr_t address, HostMapping *found)
{
    found->start = address;
    return mappings_each(copy_if_it_holds, found);
}
