#include "base/resources.h"

const Resource *resources_find(const char *path)
{
    for (const Resource *resource = resources; resource->path; resource++)
        if (g_str_equal(resource->path, path))
            return resource;
    return NULL;
}

GPtrArray *resources_under(const char *prefix)
{
    GPtrArray *found = g_ptr_array_new();
    for (const Resource *resource = resources; resource->path; resource++)
        if (g_str_has_prefix(resource->path, prefix))
            g_ptr_array_add(found, (void *)resource);
    return found;
}
