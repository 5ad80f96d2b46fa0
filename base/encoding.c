#include "base/encoding.h"

GString *encoding_drop_mark(const char *data, size_t size)
{
    if (size >= 2 && (!memcmp(data, "\xff\xfe", 2) || !memcmp(data, "\xfe\xff", 2))) {
        size_t read = 0; /* Asking for it lets a file end in the middle of a character. */
        size_t written = 0;
        g_autofree char *text =
            g_convert(data, (gssize)size, "UTF-8", "UTF-16", &read, &written, NULL);
        if (text)
            return g_string_new_len(text, (gssize)written);
    }
    size_t mark = size >= 3 && !memcmp(data, "\xef\xbb\xbf", 3) ? 3 : 0;
    return g_string_new_len(data + mark, (gssize)(size - mark));
}
