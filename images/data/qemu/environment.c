#include "guest.h"

#include "environment.h"

/* Whether TEXT follows END with only NULs between, as a variable that setenv() made would not. */
static bool follows(const char *end, const char *text)
{
    while (end < text && *end == '\0')
        end++;
    return end == text;
}

void environment_close_gaps(void)
{
    char *end = environ[0];
    for (char **variable = environ; *variable && follows(end, *variable); variable++) {
        size_t size = strlen(*variable) + 1;
        memmove(end, *variable, size);
        memset(end + size, 0, (size_t)(*variable - end));
        *variable = end;
        end += size;
    }
}
