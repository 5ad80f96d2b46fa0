/* What the files that roll a process back to a checkpoint share. */
#pragma once

#include "exact.h"

/* checkpoints.c */

/* How many checkpoints there are now. */
extern int checkpoint_depth;
/* How many there have been. Once there has been one, memory is guarded and CPUs are kept. */
extern unsigned checkpoints_made;

/* A CPU whose thread has ended, now in QEMU's list again; or NULL. */
CPUState *checkpoint_reuse_cpu(void);
/* Takes CPU out of QEMU's list, but keeps it, since a rollback may bring its thread back. */
void checkpoint_retire_cpu(CPUState *cpu);

/* dirty_pages.c */

void pages_push(void);
/* False if more was written than could be kept. */
bool pages_restore(void);
void pages_drop(void);
/* The host's protection of this range has just been set, or all of it is to be watched anew. */
void pages_guard(abi_ulong start, abi_ulong size);
/* Lets the host write to the range unseen, or move it, until pages_guard(). */
void pages_unguard(abi_ulong start, abi_ulong size);
/* The contents of this anonymous range are about to be lost. */
void pages_save_resident(abi_ulong start, abi_ulong size);

typedef void RegionVisitor(abi_ulong start, abi_ulong size, int flags, void *data);
/* Visits the mapped parts of a range, in order. */
void pages_each_region(abi_ulong start, abi_ulong size, RegionVisitor *visit, void *data);

/* undo_log.c */

void undo_push(void);
void undo_restore(void);
void undo_drop(void);
/* These two go around each system call. The first gives a value for the second. */
abi_ulong undo_before_call(const GuestCall *call);
void undo_after_call(const GuestCall *call, abi_ulong before);
/* In place of target_mmap(). */
abi_long undo_mmap(abi_ulong start, abi_ulong size, int protection, int flags, int fd,
                   off_t offset);
