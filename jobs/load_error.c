#include "jobs/load_error.h"

#include "base/pattern.h"

STRUCT_TYPE(LoadError, load_error, FIELD(LoadError, file), FIELD(LoadError, complaint),
            FIELD(LoadError, symbol));

LoadError *load_error_parse(const char *line)
{
    g_autoptr(Pattern) pattern = pattern_new(
        ": (?|" LOAD_ERROR_OF_LIBRARY "|" LOAD_ERROR_OF_SYMBOL "|" LOAD_ERROR_OF_VERSION ")", NULL);
    PatternMatch match;
    if (!pattern_find(pattern, line, strlen(line), &match))
        return NULL;
    LoadError *error = g_new(LoadError, 1);
    *error = (LoadError){pattern_text(&match, 1), pattern_text(&match, 2), pattern_text(&match, 3)};
    return error;
}
