/* The packets of gdb's remote protocol, on a connected socket. */
#pragma once

#include <glib.h>
#include <stdbool.h>

#include "base/cancel.h"

typedef struct {
    int socket;
    Cancel *cancel;
    bool acknowledges;
    GString *unread;
} GdbLink;

/* The text of the next packet; NULL once the debugger has gone. */
char *gdb_link_receive(GdbLink *link);
/* Escapes the bytes that need it. */
void gdb_link_send(GdbLink *link, const GString *packet);
/* Whether the debugger has asked for a stop, or has gone. Does not wait. */
bool gdb_link_is_interrupted(void *link);

void gdb_append_hex(GString *packet, const void *data, size_t size);
/* As text, from as many pairs of digits as HEX starts with. */
char *gdb_parse_hex(const char *hex);
/* Reads a hexadecimal number at *AT, and moves past it and one separator. */
guint64 gdb_take_number(const char **at);
