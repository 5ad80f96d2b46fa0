/* Opens a library when it is first needed, so that commands which do without it start quickly.
 *
 *     #define CURL_FUNCTIONS(X) X(curl_easy_init) X(curl_easy_perform)
 *     LAZY_LIBRARY(curl, "libcurl.so.4", CURL_FUNCTIONS)
 *
 * gives the file `bool curl_load(GError **)`, and after it `curl.curl_easy_init()`. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Fills TABLE with the function of each name, once. */
bool lazy_load(const char *library, const char *const *names, void **table, GError **error);

// NOLINTBEGIN(bugprone-macro-parentheses)
#define LAZY_MEMBER(function) __typeof__(function) *function;
#define LAZY_NAME(function) #function,
#define LAZY_LIBRARY(name, library, FUNCTIONS)                                                     \
    static struct {                                                                                \
        FUNCTIONS(LAZY_MEMBER)                                                                     \
    } name;                                                                                        \
    static bool name##_load(GError **error)                                                        \
    {                                                                                              \
        static const char *const names[] = {FUNCTIONS(LAZY_NAME) NULL};                            \
        return lazy_load(library, names, (void **)&name, error);                                   \
    }
// NOLINTEND(bugprone-macro-parentheses)
