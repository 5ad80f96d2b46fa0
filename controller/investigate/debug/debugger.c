#include "controller/investigate/debug/debugger.h"

static G_GNUC_PRINTF(3, 4) void add_command(GStrvBuilder *words, const char *option,
                                            const char *format, ...)
{
    va_list values;
    va_start(values, format);
    g_autofree char *command = g_strdup_vprintf(format, values);
    va_end(values);
    g_strv_builder_add_many(words, option, command, NULL);
}

/* As one of several arguments of a gdb command. */
static char *quote(const char *path)
{
    GString *quoted = g_string_new(path);
    g_string_replace(quoted, "\\", "\\\\", 0);
    g_string_replace(quoted, "\"", "\\\"", 0);
    return g_string_free(g_string_append_c(g_string_prepend_c(quoted, '"'), '"'), FALSE);
}

GStrv debugger_command(const DebuggerSpec *spec)
{
    g_autoptr(GStrvBuilder) words = g_strv_builder_new();
    g_autofree char *debug_files = g_build_filename(spec->root, "usr/lib/debug", NULL);

    g_strv_builder_add_many(words, spec->gdb ? spec->gdb : "gdb-multiarch", "-q", NULL);
    add_command(words, "-iex", "set debuginfod enabled off");
    add_command(words, "-iex", "set sysroot %s", spec->root);
    add_command(words, "-iex", "set debug-file-directory %s", debug_files);
    if (spec->library_folders && *spec->library_folders) {
        g_autofree char *folders = g_strjoinv(":", (GStrv)spec->library_folders);
        add_command(words, "-iex", "set solib-search-path %s", folders);
    }
    for (const char *const *move = spec->source_moves; move && *move; move += 2) {
        g_autofree char *from = quote(move[0]);
        g_autofree char *to = quote(move[1]);
        add_command(words, "-iex", "set substitute-path %s %s", from, to);
    }
    g_strv_builder_add_many(words, "-se", spec->exe, NULL);
    if (spec->core)
        g_strv_builder_add_many(words, "-c", spec->core, NULL);
    else
        add_command(words, "-ex", "target remote %s", spec->remote);
    if (spec->extra)
        g_strv_builder_addv(words, (const char **)spec->extra);
    return g_strv_builder_end(words);
}
