/* What this machine has to spare. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The processors that this process may use, by its affinity and its cgroup's quota. */
int host_cores(void);

/* Its memory in bytes, or the cgroup's limit if that is less. */
int64_t host_memory(void);

/* Bytes free on the filesystem that holds PATH. */
int64_t host_free_disk(const char *path);

typedef struct {
    int64_t idle;
    int64_t total;
} CpuTicks;

/* How many of our processors have been idle, on average, since *SINCE. Sets *SINCE to now.
 */
double host_idle_cores(CpuTicks *since);

/* Whether a name or address can only mean this machine. */
bool host_name_is_loopback(const char *name);
