#include "base/error.h"

#include <errno.h>

GQuark error_quark(void)
{
    return g_quark_from_static_string("farm-error");
}

void error_format(GError **error, ErrorCode code, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    g_propagate_error(error, g_error_new_valist(FARM_ERROR, (int)code, format, arguments));
    va_end(arguments);
}

void error_format_errno(GError **error, const char *format, ...)
{
    int cause = errno;
    va_list arguments;
    va_start(arguments, format);
    g_autofree char *what = g_strdup_vprintf(format, arguments);
    va_end(arguments);

    ErrorCode code = ERROR_FAILED;
    if (cause == ENOENT)
        code = ERROR_NOT_FOUND;
    else if (cause == ENOSPC || cause == EDQUOT)
        code = ERROR_NO_SPACE;
    error_format(error, code, "%s: %s", what, g_strerror(cause));
}

bool error_is(const GError *error, ErrorCode code)
{
    return g_error_matches(error, FARM_ERROR, (int)code);
}
