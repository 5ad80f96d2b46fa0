/* What the model of the kernel, in kernel/, does for the rest of the plugin. */
#pragma once

#include <time.h>

#include "images/data/qemu/machine.h"
#include "workers/stalls/board_layout.h"

void kernel_start(void);
long kernel_call(const HostCall *call);

/* For cycle counters, which are read from within translated code. */
int64_t clock_counter(void);
int64_t clock_nanoseconds(const struct timespec *time);
struct timespec clock_timespec(int64_t nanoseconds);

/* Wakes the threads, and fires the timers, whose deadlines have come. */
void timers_expire(void);
int64_t timers_soonest(void);
/* False in a deadlock: no thread has a deadline, and no timer before LIMIT would let one go on. */
bool timers_can_wake(int64_t limit);

/* Delivers a pending signal that is not BLOCKED, and gives -EINTR or CALL_RESTARTS; 0 if none. */
long signals_deliver(uint64_t blocked);
void signals_note_action(int signal);
bool signals_kills_by_default(int signal);

void processes_attach(GuestCpu *cpu);
/* The first thing that a child does once QEMU has finished its fork. */
void processes_begin_child(void);
void processes_end(int status);
/* It has died without calling processes_end(). */
void processes_vanished(BoardProcess *dead);

/* This process has memory that others may share. */
void futex_expect_shared(void);
void futex_forget_mappings(void);

/* Whether the run has made or changed it. */
bool inodes_is_changed(const char *path);
/* For a table of inodes that has come from a snapshot. */
void inodes_index(void);
/* Before the table is cut back to its first KEPT. */
void inodes_forget(uint32_t kept);

/* The host's id for a System V segment of the guest's. */
int ipc_host_segment(int id);

/* A call has failed with EMFILE. */
void rights_note_no_descriptors(void);
