/* The agent's end of its stream to the farm, and a few helpers that stand in for GLib. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

#include "workers/agent/protocol.h"

enum {
    CHANNEL_FD = 0
};

typedef struct {
    MessageType type;
    char *data; /* The caller's to free. A NUL follows it. */
    size_t size;
} Message;

/* False when the farm has gone. */
bool channel_receive(Message *message);
void channel_send(MessageType type, const void *data, size_t size);

/* The strings that follow the first SKIP bytes, ending in NULL. They point into MESSAGE. */
char **channel_strings(const Message *message, size_t skip, size_t *count);

/* Tells the farm, adding errno's text, and exits. */
_Noreturn void channel_fail(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Yields RESULT unless it is negative, when it fails with the message. */
#define must(result, ...)                                                                          \
    ({                                                                                             \
        __typeof__(result) result_ = (result);                                                     \
        if (result_ < 0)                                                                           \
            channel_fail(__VA_ARGS__);                                                             \
        result_;                                                                                   \
    })

/* Gives ITEMS, reallocated if need be so that there is room for an item at index COUNT. */
void *array_grow(void *items, size_t count, size_t item_size);

/* Like asprintf(). The caller frees the result. */
char *formatted(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* Closes *FD unless it is -1, and makes it so. */
void close_once(int *fd);

int64_t time_now(void);
