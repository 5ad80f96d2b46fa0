/* Writes HTML. Markup can only come from a string literal, and all that is put into it is escaped:
 *
 *     html(page, "<td title=\"%s\">%s</td>", subject, name);
 *
 * The buffer is out of reach, so there is no way to forget. Strings that the functions here return
 * live as long as the page. */
#pragma once

#include <stdbool.h>

#include "base/clock.h"
#include "base/json.h"

typedef struct {
    const char *project; /* May be NULL. */
    const char *path;
    const json_t *parameters; /* May be NULL. */
    bool signed_in;
    /* For a folder that needs no server: the file name of each path that is in it. Otherwise NULL.
     */
    GHashTable *files;
} PageContext;

/* Which page of a list is asked for, from 0. */
int page_number(const PageContext *context);

typedef struct Page Page;

Page *page_new(const PageContext *context);
void page_free(Page *page);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Page, page_free)

const PageContext *page_context(const Page *page);
const char *page_markup(const Page *page);

#define html(page, ...) page_append(page, "" __VA_ARGS__)
void page_append(Page *page, const char *literal, ...) G_GNUC_PRINTF(2, 3);

/* Plain text, made safe to show: valid, without colour codes, and with other control characters
 * written out. */
const char *page_format(Page *page, const char *format, ...) G_GNUC_PRINTF(2, 3);
/* One of the URL's; "" if it is missing. */
const char *page_parameter(const Page *page, const char *name);

/* "?a=b&c=d" for an object of strings, or "" for an empty one. The caller frees it. */
char *url_query(const json_t *parameters);

/* PATH with parameters, given as names and values up to a NULL name. Empty ones are left out. */
const char *page_url(Page *page, const char *path, ...) G_GNUC_NULL_TERMINATED;
/* The same for an object of strings. */
const char *page_url_of(Page *page, const char *path, const json_t *parameters);
/* PATH with this page's parameters, but for one. A VALUE of "" removes it. */
const char *page_url_with(Page *page, const char *path, const char *name, const char *value);

/* Opens a link to URL, one of our own. In a folder that lacks that page, it leads nowhere. */
void page_open_link(Page *page, const char *url);
void page_link(Page *page, const char *url, const char *text);
