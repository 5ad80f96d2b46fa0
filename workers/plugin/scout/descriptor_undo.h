/* Undoes, for a rollback, what the guest did to its descriptors, files, pipes and counters. */
#pragma once

#include "workers/plugin/plugin.h"

/* Saves what a call with EFFECT is about to change. False if it cannot be undone. */
bool descriptor_undo_prepare(const GuestCall *call, CallEffect effect);
/* The same for a call that reads or writes FD, which is not a file. */
bool descriptor_undo_prepare_stream(int fd);
void descriptor_undo_opened(int fd);

/* Names the present state, for descriptor_undo_to(). */
size_t descriptor_undo_mark(void);
void descriptor_undo_to(size_t mark);
/* Nothing so far is to be undone. */
void descriptor_undo_clear(void);
