/* The sockets of a snapshot's processes: Unix ones, and TCP and UDP over loopback. Each try gets
 * its own, with the same names, options, connections and unread bytes. */
#pragma once

#include "workers/agent/saved_files.h"

typedef struct SavedSockets SavedSockets;

SavedSockets *saved_sockets_new(void);
void saved_sockets_free(SavedSockets *saved);

/* Copies FD's state, and gives its index; -1 if it cannot be made again. */
int saved_sockets_add(SavedSockets *saved, int fd);
/* After the last: matches the ends of connections. False if one leads out of the snapshot. */
bool saved_sockets_pair(SavedSockets *saved);

/* Makes a try's, once its files are in place. They are open until saved_sockets_close(). */
bool saved_sockets_open(SavedSockets *saved, const FileView *view, ChangeList *changes);
int saved_sockets_get(const SavedSockets *saved, int index);
void saved_sockets_close(SavedSockets *saved);
