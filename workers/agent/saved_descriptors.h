/* The descriptors and shared mappings of a snapshot's processes. Each try gets its own, with the
 * same contents and offsets, and shared between its processes in the same way. */
#pragma once

#include "workers/agent/saved_files.h"

typedef struct SavedDescriptors SavedDescriptors;

SavedDescriptors *saved_descriptors_new(void);
void saved_descriptors_free(SavedDescriptors *saved);

/* Takes FD, which came with ITEM. */
void saved_descriptors_add(SavedDescriptors *saved, const SnapshotItem *item, int fd);
size_t saved_descriptors_count(const SavedDescriptors *saved);

/* Copies their state, and closes them. OUTPUT is an end of the run's pipe to the agent. False if
 * some cannot be made again, or they take more than *ROOM. */
bool saved_descriptors_save(SavedDescriptors *saved, int output, int64_t *room);

/* Makes a try's, once its files are in place. They are open until saved_descriptors_close(). */
bool saved_descriptors_open(SavedDescriptors *saved, const FileView *view, int output,
                            ChangeList *changes);
int saved_descriptors_get(const SavedDescriptors *saved, size_t index);
void saved_descriptors_close(SavedDescriptors *saved);
