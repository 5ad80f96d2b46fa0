#include "workers/debug/gdb_link.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

enum {
    INTERRUPT = 3,
    ESCAPE_BIT = 0x20,
    CHECKSUM_DIGITS = 2,
    LONGEST_PACKET = 1 << 20,
};

static void send_all(const GdbLink *link, const char *bytes, size_t size)
{
    for (ssize_t sent = 0; size > 0 && sent >= 0; bytes += sent, size -= (size_t)sent)
        sent = TEMP_FAILURE_RETRY(send(link->socket, bytes, size, MSG_NOSIGNAL));
}

/* TIMEOUT is as for poll(). False if the debugger has gone. */
static bool read_more(GdbLink *link, int timeout)
{
    struct pollfd waits[] = {{link->socket, POLLIN, 0}, {cancel_fd(link->cancel), POLLIN, 0}};
    char piece[4096];

    if (TEMP_FAILURE_RETRY(poll(waits, G_N_ELEMENTS(waits), timeout)) == 0)
        return true;
    ssize_t got = waits[1].revents ? 0 : read(link->socket, piece, sizeof piece);
    g_string_append_len(link->unread, piece, MAX(got, 0));
    return got > 0 && link->unread->len <= LONGEST_PACKET;
}

/* The socket is reliable, so checksums are not compared. */
char *gdb_link_receive(GdbLink *link)
{
    for (GString *unread = link->unread;;) {
        const char *start = memchr(unread->str, '$', unread->len);
        g_string_erase(unread, 0, start ? start - unread->str : -1);
        const char *end = memchr(unread->str, '#', unread->len);
        if (end && end + CHECKSUM_DIGITS < unread->str + unread->len) {
            char *packet = g_strndup(unread->str + 1, (size_t)(end - unread->str) - 1);
            g_string_erase(unread, 0, end + 1 + CHECKSUM_DIGITS - unread->str);
            if (link->acknowledges)
                send_all(link, "+", 1);
            return packet;
        }
        if (!read_more(link, -1))
            return NULL;
    }
}

void gdb_link_send(GdbLink *link, const GString *packet)
{
    g_autoptr(GString) framed = g_string_new("$");
    guint8 sum = 0;

    for (size_t i = 0; i < packet->len; i++) {
        char byte = packet->str[i];
        bool is_special = byte && strchr("$#}*", byte);
        if (is_special)
            g_string_append_c(framed, '}');
        g_string_append_c(framed, is_special ? (char)(byte ^ ESCAPE_BIT) : byte);
    }
    for (size_t i = 1; i < framed->len; i++)
        sum += (guint8)framed->str[i];
    g_string_append_printf(framed, "#%02x", sum);
    send_all(link, framed->str, framed->len);
}

bool gdb_link_is_interrupted(void *data)
{
    GdbLink *link = data;
    return !read_more(link, 0) || memchr(link->unread->str, INTERRUPT, link->unread->len);
}

void gdb_append_hex(GString *packet, const void *data, size_t size)
{
    static const char digits[] = "0123456789abcdef";

    for (const guint8 *byte = data; size > 0; byte++, size--)
        g_string_append_c(g_string_append_c(packet, digits[*byte >> 4]), digits[*byte & 15]);
}

char *gdb_parse_hex(const char *hex)
{
    GString *text = g_string_new(NULL);

    for (; g_ascii_isxdigit(hex[0]) && g_ascii_isxdigit(hex[1]); hex += 2)
        g_string_append_c(text,
                          (char)(g_ascii_xdigit_value(hex[0]) << 4 | g_ascii_xdigit_value(hex[1])));
    return g_string_free(text, FALSE);
}

guint64 gdb_take_number(const char **at)
{
    char *end = NULL;
    guint64 number = g_ascii_strtoull(*at, &end, 16);

    *at = end + (*end != '\0');
    return number;
}
