#include "controller/model/code_location.h"

#include <inttypes.h>

STRUCT_TYPE(CodeLocation, code_location, FIELD(CodeLocation, function), FIELD(CodeLocation, file),
            FIELD(CodeLocation, line, .null_if_zero = true), FIELD(CodeLocation, module),
            FIELD(CodeLocation, offset));

STRUCT_TYPE(SourceExcerpt, source_excerpt, FIELD(SourceExcerpt, first_line),
            FIELD(SourceExcerpt, lines));

CodeLocation code_location_copy(const CodeLocation *location)
{
    return (CodeLocation){g_strdup(location->function), g_strdup(location->file), location->line,
                          g_strdup(location->module), location->offset};
}

bool code_location_same(const CodeLocation *a, const CodeLocation *b)
{
    return !g_strcmp0(a->file, b->file) && (a->line ? a->line == b->line : a->offset == b->offset);
}

CodeLocation code_location_of_frame(const Frame *frame)
{
    return (CodeLocation){frame->function, frame->file, frame->line, frame->module, frame->offset};
}

char *code_location_text(const CodeLocation *location)
{
    const char *module = location->module;

    if (location->file) {
        const char *file = location->file + checkout_prefix_length(location->file);
        return location->line ? g_strdup_printf("%s:%d", file, location->line) : g_strdup(file);
    }
    if (!location->offset)
        return g_strdup(module);
    return g_strdup_printf("%s%s0x%" PRIx64, module ?: "", module ? "+" : "", location->offset);
}

char *code_location_with_function(const CodeLocation *location)
{
    g_autofree char *where = code_location_text(location);
    if (location->function && where)
        return g_strdup_printf("%s (%s)", location->function, where);
    return g_strdup(location->function ?: where ?: "??");
}

char *frame_function_text(const Frame *frame)
{
    GString *text = g_string_new(frame->signal ? "<signal handler called>" : frame->function ?: "??");
    if (frame->function && !frame->file && frame->symbol_offset)
        g_string_append_printf(text, "+0x%" PRIx64, frame->symbol_offset);
    if (frame->inlined)
        g_string_append(text, " (inlined)");
    if (frame->tail_call)
        g_string_append(text, " (tail call)");
    return g_string_free(text, false);
}

char *frame_text(const Frame *frame)
{
    CodeLocation location = code_location_of_frame(frame);
    g_autofree char *function = frame_function_text(frame);
    g_autofree char *where = code_location_text(&location);
    return where ? g_strconcat(function, frame->file ? " at " : " in ", where, NULL)
                 : g_steal_pointer(&function);
}

size_t checkout_prefix_length(const char *path)
{
    /* Not "/.farm/trees/": builds reach a state folder whose path has spaces through a link. */
    static const char trees[] = "/trees/";
    static const char project[] = "/project/";
    for (const char *tree = path; tree && (tree = strstr(tree, trees)); tree++) {
        const char *rest = strchr(tree + strlen(trees), '/');
        if (rest && g_str_has_prefix(rest, project))
            return (size_t)(rest - path) + strlen(project);
    }
    return 0;
}
