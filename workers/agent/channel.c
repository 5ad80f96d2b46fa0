#include "workers/agent/channel.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

static bool read_all(void *into, size_t size)
{
    for (size_t done = 0; done < size;) {
        ssize_t got = TEMP_FAILURE_RETRY(read(CHANNEL_FD, (char *)into + done, size - done));
        if (got <= 0)
            return false;
        done += (size_t)got;
    }
    return true;
}

bool channel_receive(Message *message)
{
    MessageHeader header;
    if (!read_all(&header, sizeof header) || header.size > MESSAGE_LIMIT)
        return false;
    *message = (Message){header.type, calloc(header.size + 1, 1), header.size};
    if (message->data && read_all(message->data, header.size))
        return true;
    free(message->data);
    return false;
}

/* A failure means that the farm has gone, which the next read shows. */
void channel_send(MessageType type, const void *data, size_t size)
{
    MessageHeader header = {type, (uint32_t)size};
    struct iovec parts[] = {{&header, sizeof header}, {(void *)data, size}};
    while (parts[0].iov_len + parts[1].iov_len > 0) {
        ssize_t sent = TEMP_FAILURE_RETRY(writev(CHANNEL_FD, parts, 2));
        if (sent < 0)
            return;
        for (struct iovec *part = parts; part < parts + 2; part++) {
            size_t taken = (size_t)sent < part->iov_len ? (size_t)sent : part->iov_len;
            *part = (struct iovec){(char *)part->iov_base + taken, part->iov_len - taken};
            sent -= (ssize_t)taken;
        }
    }
}

char **channel_strings(const Message *message, size_t skip, size_t *count)
{
    char **strings = array_grow(NULL, 0, sizeof *strings);
    *count = 0;
    for (size_t at = skip; at < message->size; at += strlen(message->data + at) + 1) {
        strings[(*count)++] = message->data + at;
        strings = array_grow(strings, *count, sizeof *strings);
    }
    strings[*count] = NULL;
    return strings;
}

void channel_fail(const char *format, ...)
{
    const char *cause = strerror(errno);
    char what[2048];
    char text[sizeof what + 256];
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(what, sizeof what, format, arguments);
    va_end(arguments);
    snprintf(text, sizeof text, "%s: %s", what, cause);
    channel_send(MESSAGE_FAILED, text, strlen(text));
    _exit(1);
}

/* The capacity is implied: the least power of two above COUNT. */
void *array_grow(void *items, size_t count, size_t item_size)
{
    if (items && (count & (count - 1)) != 0)
        return items;
    void *grown = reallocarray(items, count ? 2 * count : 1, item_size);
    if (!grown)
        channel_fail("cannot allocate memory");
    return grown;
}

char *formatted(const char *format, ...)
{
    char *text = NULL;
    va_list arguments;
    va_start(arguments, format);
    int size = vasprintf(&text, format, arguments);
    va_end(arguments);
    must(size, "cannot allocate memory");
    return text;
}

void close_once(int *fd)
{
    if (*fd >= 0)
        close(*fd);
    *fd = -1;
}

int64_t time_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (int64_t)now.tv_sec * 1000000 + now.tv_nsec / 1000;
}
