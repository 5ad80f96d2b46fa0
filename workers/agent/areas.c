#include "workers/agent/areas.h"

#include <fcntl.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/random.h"
#include "workers/agent/channel.h"

enum {
    DEEPEST = 200
};

typedef struct {
    int folder;
    char *guest;
    uint64_t *stamps; /* Sorted: one for each entry in the snapshot. */
    size_t stamp_count;
    bool changed; /* When it was last looked at. */
    bool intact;  /* Likewise: it had at most been added to. */
} Area;

struct Areas {
    Area *all;
    size_t count;
};

typedef struct {
    Area *area;
    bool snapshot;
    void (*report)(const char *guest);
    void (*remove_entry)(const char *guest, bool folder, void *data);
    void (*list_entry)(const char *guest, bool is_new, void *data);
    void *data;
    size_t known;
    size_t unknown;
    int64_t bytes;
    char path[PATH_MAX];
} AreaWalk;

Areas *areas_new(void)
{
    return memset(array_grow(NULL, 0, sizeof(Areas)), 0, sizeof(Areas));
}

void areas_free(Areas *areas)
{
    for (size_t i = 0; i < areas->count; i++) {
        close(areas->all[i].folder);
        free(areas->all[i].guest);
        free(areas->all[i].stamps);
    }
    free(areas->all);
    free(areas);
}

void areas_add(Areas *areas, int folder, const char *guest)
{
    areas->all = array_grow(areas->all, areas->count, sizeof(Area));
    areas->all[areas->count++] = (Area){folder, .guest = formatted("%s", guest)};
}

static int compare_stamps(const void *a, const void *b)
{
    uint64_t left = *(const uint64_t *)a;
    uint64_t right = *(const uint64_t *)b;
    return (left > right) - (left < right);
}

/* A folder's times are ignored, because a file that was made and removed again changes them. */
static uint64_t stamp_of(const char *path, const struct stat *status)
{
    uint64_t stamp = random_mix(status->st_ino) ^ status->st_mode;
    for (; *path; path++)
        stamp = stamp * 131 + (unsigned char)*path;
    if (S_ISDIR(status->st_mode))
        return stamp;
    stamp = random_mix(stamp) ^ (uint64_t)status->st_size;
    stamp = random_mix(stamp) ^ (uint64_t)status->st_mtim.tv_sec;
    return random_mix(stamp) ^ (uint64_t)status->st_mtim.tv_nsec;
}

/* True if it is new or changed. */
static bool visit(AreaWalk *walk, const struct stat *status)
{
    Area *area = walk->area;
    uint64_t stamp = stamp_of(walk->path, status);
    if (walk->snapshot) {
        area->stamps = array_grow(area->stamps, area->stamp_count, sizeof stamp);
        area->stamps[area->stamp_count++] = stamp;
    } else if (bsearch(&stamp, area->stamps, area->stamp_count, sizeof stamp, compare_stamps)) {
        walk->known++;
    } else {
        walk->unknown++;
        walk->bytes += (int64_t)status->st_blocks * 512;
        if (walk->report && S_ISREG(status->st_mode))
            walk->report(walk->path);
        return true;
    }
    return false;
}

DIR *areas_open_folder(int parent, const char *name)
{
    int fd = openat(parent, name, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    return fd < 0 ? NULL : fdopendir(fd);
}

const char *areas_next_name(DIR *folder)
{
    for (struct dirent *entry; (entry = readdir(folder));)
        if (strcmp(entry->d_name, ".") != 0 && strcmp(entry->d_name, "..") != 0)
            return entry->d_name;
    return NULL;
}

static void walk_entry(AreaWalk *walk, int parent, const char *name, int depth)
{
    struct stat status;
    if (fstatat(parent, name, &status, AT_SYMLINK_NOFOLLOW) < 0)
        return;
    bool changed = visit(walk, &status);
    if (walk->list_entry)
        walk->list_entry(walk->path, changed, walk->data);
    DIR *folder =
        S_ISDIR(status.st_mode) && depth < DEEPEST ? areas_open_folder(parent, name) : NULL;
    if (folder) {
        size_t end = strlen(walk->path);
        for (const char *child; (child = areas_next_name(folder));) {
            snprintf(walk->path + end, sizeof walk->path - end, "/%s", child);
            walk_entry(walk, dirfd(folder), child, depth + 1);
        }
        walk->path[end] = '\0';
        closedir(folder);
    }
    if (changed && depth > 0 && walk->remove_entry)
        walk->remove_entry(walk->path, S_ISDIR(status.st_mode), walk->data);
}

/* Gives the bytes in what is new or changed. */
static int64_t walk_area(Area *area, AreaWalk walk)
{
    walk.area = area;
    snprintf(walk.path, sizeof walk.path, "%s", area->guest);
    walk_entry(&walk, area->folder, ".", 0);
    area->changed = !walk.snapshot && (walk.unknown > 0 || walk.known != area->stamp_count);
    area->intact = walk.known == area->stamp_count;
    return walk.bytes;
}

void areas_snapshot(Areas *areas)
{
    for (Area *area = areas->all; area < areas->all + areas->count; area++) {
        walk_area(area, (AreaWalk){.snapshot = true});
        qsort(area->stamps, area->stamp_count, sizeof *area->stamps, compare_stamps);
    }
}

bool areas_changed(Areas *areas, void (*report)(const char *guest))
{
    bool changed = false;
    for (Area *area = areas->all; area < areas->all + areas->count; area++) {
        walk_area(area, (AreaWalk){.report = report});
        changed |= area->changed;
    }
    return changed;
}

bool areas_undo(Areas *areas, void (*remove_entry)(const char *guest, bool folder, void *data),
                void *data)
{
    for (Area *area = areas->all; area < areas->all + areas->count; area++) {
        if (!area->changed)
            continue;
        walk_area(area, (AreaWalk){.remove_entry = remove_entry, .data = data});
        walk_area(area, (AreaWalk){0});
        if (area->changed)
            return false;
    }
    return true;
}

bool areas_list(Areas *areas, void (*visit_entry)(const char *guest, bool is_new, void *data),
                void *data)
{
    bool intact = true;
    for (Area *area = areas->all; area < areas->all + areas->count; area++) {
        walk_area(area, (AreaWalk){.list_entry = visit_entry, .data = data});
        intact &= area->intact;
    }
    return intact;
}

int64_t areas_written(Areas *areas)
{
    int64_t bytes = 0;
    for (Area *area = areas->all; area < areas->all + areas->count; area++)
        bytes += walk_area(area, (AreaWalk){0});
    return bytes;
}

void areas_empty_folder(int parent, const char *name)
{
    DIR *folder = areas_open_folder(parent, name);
    if (!folder)
        return;
    for (const char *child; (child = areas_next_name(folder));) {
        if (unlinkat(dirfd(folder), child, 0) == 0)
            continue;
        fchmodat(dirfd(folder), child, 0700, AT_SYMLINK_NOFOLLOW);
        areas_empty_folder(dirfd(folder), child);
        unlinkat(dirfd(folder), child, AT_REMOVEDIR);
    }
    closedir(folder);
}
