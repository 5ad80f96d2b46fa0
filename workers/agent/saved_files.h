/* The files that a run had made when its snapshot was taken, which each try gets afresh. */
#pragma once

#include "workers/agent/view.h"
#include "workers/stalls/snapshot_protocol.h"

typedef struct {
    SnapshotChange *all;
    size_t count;
} ChangeList;

void change_list_add(ChangeList *changes, SnapshotChange change);
/* The file OLD has become the one that FD is open on. */
void change_list_add_file(ChangeList *changes, HostFileId old, int fd);
/* What had become STAND_IN is now FILE. */
void change_list_replace_file(ChangeList *changes, HostFileId stand_in, HostFileId file);

/* Gives the folder that holds a run's PATH, and its NAME there. */
int saved_files_open_parent(const char *path, const FileView *view, const char **name);

/* Copies the data in FROM to the same offsets in TO, which grows to its size, and keeps the holes.
 * The data comes out of *ROOM, unless that is NULL. */
bool saved_files_copy(int from, int to, int64_t *room);

typedef struct SavedFiles SavedFiles;

/* NULL if some cannot be made again, or they take more than *ROOM. */
SavedFiles *saved_files_new(FileView *view, int64_t *room);
void saved_files_free(SavedFiles *files);

/* CHANGES has the try's pids, and gets its files. */
bool saved_files_restore(const SavedFiles *files, const FileView *view, ChangeList *changes);
