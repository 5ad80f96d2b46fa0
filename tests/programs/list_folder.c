/* Lists a folder with no large-file support, and goes back to one of its entries. */
#undef _FILE_OFFSET_BITS
#undef _TIME_BITS
#include <assert.h>
#include <dirent.h>
#include <errno.h>
#include <string.h>

int main(int argc, char **argv)
{
    DIR *folder = opendir(argv[argc - 1]);

    errno = 0;
    assert(folder && readdir(folder) && readdir(folder));
    long position = telldir(folder);
    struct dirent *entry = readdir(folder);
    assert(entry);
    struct dirent third = *entry;
    while (readdir(folder))
        continue;
    assert(errno == 0);
    seekdir(folder, position);
    assert((entry = readdir(folder)) && strcmp(entry->d_name, third.d_name) == 0);
    return 0;
}
