/* A one-way flag that threads can poll. Wherever a Cancel is taken, NULL means "never". */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/clock.h"

typedef struct Cancel Cancel;

/* Is also triggered when PARENT is. PARENT may be NULL, and must outlive it. */
Cancel *cancel_new(Cancel *parent);
void cancel_free(Cancel *cancel);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Cancel, cancel_free)

void cancel_trigger(Cancel *cancel);
bool cancel_is_set(const Cancel *cancel);

/* Readable once triggered; -1 for NULL, which poll() ignores. */
int cancel_fd(const Cancel *cancel);

/* False if it was cut short. */
bool cancel_sleep(const Cancel *cancel, Micros time);
