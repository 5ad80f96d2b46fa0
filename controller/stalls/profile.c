#include "controller/stalls/profile.h"

#include <math.h>
#include <string.h>

#include "base/files.h"
#include "base/process.h"
#include "base/units.h"

enum {
    LARGEST_GROUP = 96,
    MOST_MEMBERS = 1 << 20,
    MOST_SITES = 1 << 20,
    MOST_DOUBTED = 16, /* For each site that is not. */
};

const StallModule *module_find(GArray *modules, uint32_t identity)
{
    each_record (StallModule, module, modules)
        if (module->identity == identity)
            return module;
    return NULL;
}

ProfileSite *profile_site(const Profile *profile, Place place)
{
    int index = records_find(profile->sites, place);
    return index < 0 ? NULL : records_at(profile->sites, ProfileSite, index);
}

static Profile *profile_new(void)
{
    Profile *profile = g_new0(Profile, 1);
    *profile =
        (Profile){records_new(StallModule), records_new(ProfileSite), records_new(ProfileMember),
                  records_new(Record),      records_new(ScoutRecord), records_new(uint32_t)};
    return profile;
}

Profile *profile_copy(const Profile *profile)
{
    Profile *copy = g_new(Profile, 1);
    *copy = (Profile){g_array_copy(profile->modules), g_array_copy(profile->sites),
                      g_array_copy(profile->members), g_array_copy(profile->records),
                      g_array_copy(profile->scouts),  g_array_copy(profile->tried)};
    return copy;
}

void profile_free(Profile *profile)
{
    if (!profile)
        return;
    g_array_unref(profile->modules);
    g_array_unref(profile->sites);
    g_array_unref(profile->members);
    g_array_unref(profile->records);
    g_array_unref(profile->scouts);
    g_array_unref(profile->tried);
    g_free(profile);
}

static bool is_packaged(const StallModule *module)
{
    return g_str_has_prefix(module->path, "/usr/lib") ||
           g_str_has_prefix(module->path, "/usr/bin/") || g_str_has_prefix(module->path, "/lib");
}

static double module_worth(const StallModule *module)
{
    if (!module)
        return 0.3; /* Generated code. */
    return module_is_runtime(module->path) ? 0.03 : is_packaged(module) ? 0.4 : 1;
}

/* A window in code that runs all the time is hit by any plain loop; one that opens once is not. */
static double site_worth(const ProfileSite *site)
{
    double rarity = MAX(pow(1 + site->count / 3.0, -0.75), 0.012);
    return rarity * ((site->flags & SITE_LIBC_CHECKED) && (site->flags & SITE_RUNTIME) ? 0.01 : 1) *
           (site->flags & SITE_SHARED ? 1 : 0.004 * rarity) *
           (site->flags & (SITE_WRAPPER | SITE_SPAWNS) ? 0.06 : 1) *
           (site->flags & SITE_HANDLER ? 2 : 1) * (site->flags & SITE_DOUBTED ? 0.05 : 1) *
           (site->flags & SITE_RACY ? 1 : 0.2);
}

/* One module's sites. */
typedef struct {
    const StallModule *module; /* NULL for generated code. */
    ProfileSite *start;
    ProfileSite *end;
    guint shared;
    double worth;
} Stretch;

static GArray *find_stretches(const Profile *profile)
{
    GArray *stretches = records_new(Stretch);
    Stretch *last = NULL;

    each_record (ProfileSite, site, profile->sites) {
        uint32_t identity = place_module(site->place);
        if (!last || place_module(last->start->place) != identity) {
            records_add(stretches, Stretch,
                        {module_find(profile->modules, identity), site, .worth = 1});
            last = records_at(stretches, Stretch, stretches->len - 1);
        }
        last->end = site + 1;
        last->shared += (site->flags & (SITE_SHARED | SITE_DOUBTED)) == SITE_SHARED;
        last->worth += site_worth(site);
    }
    return stretches;
}

/* A runtime's own small libraries lie beside its large one, or in the folder above. */
static bool is_added(const Stretch *stretch, const Stretch *largest)
{
    if (!stretch->module || stretch == largest || stretch->shared > LARGE_PROFILE / 2 ||
        is_packaged(stretch->module) || module_is_runtime(stretch->module->path))
        return false;
    if (!largest->module)
        return true;
    g_autofree char *folder = g_path_get_dirname(largest->module->path);
    g_autofree char *above = g_path_get_dirname(folder);
    return !files_is_within(stretch->module->path,
                            g_str_has_suffix(above, "/lib") ? above : folder);
}

/* In an odd run, as when a thread takes over the heap of one that has ended, nearly everything
 * looks shared. But if almost nothing has been seen twice, the runs were only of different parts.
 */
static void mark_doubted(Profile *profile)
{
    guint once = 0, again = 0;

    each_record (ProfileSite, site, profile->sites) {
        once += (site->flags & (SITE_SHARED | SITE_SHARED_AGAIN)) == SITE_SHARED;
        again += (site->flags & SITE_SHARED_AGAIN) != 0;
    }
    bool doubts = once > again && once < MOST_DOUBTED * again;
    each_record (ProfileSite, site, profile->sites) {
        site->flags &= ~SITE_DOUBTED;
        if (doubts && (site->flags & (SITE_SHARED | SITE_SHARED_AGAIN)) == SITE_SHARED)
            site->flags |= SITE_DOUBTED;
    }
}

/* A small library beside a huge runtime must not be drowned by it. */
void profile_weigh(Profile *profile)
{
    mark_doubted(profile);
    g_autoptr(GArray) stretches = find_stretches(profile);
    const Stretch *largest = NULL;

    each_record (Stretch, stretch, stretches)
        largest = largest && largest->shared >= stretch->shared ? largest : stretch;
    each_record (Stretch, stretch, stretches) {
        double scale = module_worth(stretch->module) / pow(stretch->worth, 0.7);
        bool runtime = stretch->module && module_is_runtime(stretch->module->path);
        bool added = largest->shared > LARGE_PROFILE / 4 && is_added(stretch, largest);
        for (ProfileSite *site = stretch->start; site < stretch->end; site++) {
            site->weight = (float)(scale * site_worth(site));
            site->flags &= ~SITE_ADDED;
            site->flags |= (runtime ? SITE_RUNTIME : 0) | (added ? SITE_ADDED : 0);
        }
    }
}

Profile *profile_load(const char *path)
{
    g_autoptr(Profile) profile = profile_new();
    GArray *const arrays[] = {profile->modules, profile->sites,  profile->members,
                              profile->records, profile->scouts, profile->tried};
    size_t size;

    char *data = path ? files_read(path, 128 * MIB, &size, NULL) : NULL;
    g_autoptr(GBytes) bytes = data ? g_bytes_new_take(data, size) : NULL;
    if (!records_unpack(bytes, arrays, G_N_ELEMENTS(arrays)) || profile->tried->len > MAX_TRIED)
        return profile_new();
    each_record (StallModule, module, profile->modules)
        module->path[MAX_PATH - 1] = '\0';
    each_record (ProfileSite, site, profile->sites)
        site->flags &= ~SITE_AIMED;
    profile_weigh(profile);
    return g_steal_pointer(&profile);
}

bool profile_save(const Profile *profile, const char *path, GError **error)
{
    GArray *const arrays[] = {profile->modules, profile->sites,  profile->members,
                              profile->records, profile->scouts, profile->tried};
    g_autoptr(GBytes) bytes = records_pack(arrays, G_N_ELEMENTS(arrays));
    return files_write(path, g_bytes_get_data(bytes, NULL), g_bytes_get_size(bytes), error);
}

bool profile_is_stale(const Profile *profile, const StallTrace *trace)
{
    each_record (StallModule, module, trace->modules)
        if (!module_find(profile->modules, module->identity))
            return true;
    return false;
}

/* With CROWDED, any that is not in use goes: some programs make a new library for each run. */
static bool is_replaced(const StallModule *old, const StallTrace *trace, bool crowded)
{
    if (module_find(trace->modules, old->identity))
        return false;
    each_record (StallModule, module, trace->modules)
        if (g_str_equal(module_name(module->path), module_name(old->path)))
            return true;
    return crowded;
}

static bool is_current(const Profile *profile, Place place)
{
    return place_module(place) == MODULE_GENERATED ||
           module_find(profile->modules, place_module(place));
}

/* Gives how often the sites that went had been tried, by their prints. */
static GHashTable *replace_modules(Profile *profile, const StallTrace *trace)
{
    GHashTable *tried = g_hash_table_new(NULL, NULL);
    guint before = profile->modules->len;

    records_keep(StallModule, module, profile->modules,
                 !is_replaced(module, trace, before > MAX_MODULES));
    if (profile->modules->len < before) {
        each_record (ProfileSite, site, profile->sites)
            if (!is_current(profile, site->place))
                g_hash_table_insert(tried, GUINT_TO_POINTER(site->print),
                                    GUINT_TO_POINTER(site->tried));
        records_keep(ProfileSite, site, profile->sites, is_current(profile, site->place));
        records_keep(ProfileMember, member, profile->members, is_current(profile, member->place));
    }
    each_record (StallModule, module, trace->modules)
        if (!module_find(profile->modules, module->identity))
            g_array_append_val(profile->modules, *module);
    return tried;
}

static guint add_sites(Profile *profile, const StallTrace *trace, GHashTable *tried)
{
    g_autoptr(GArray) added = records_new(ProfileSite);
    guint news = 0;

    each_record (StallSite, seen, trace->sites) {
        ProfileSite *site = profile_site(profile, seen->place);
        if (!site && profile->sites->len + added->len >= MOST_SITES)
            continue;
        if (!site) {
            gpointer times = g_hash_table_lookup(tried, GUINT_TO_POINTER(seen->print));
            records_add(added, ProfileSite,
                        {seen->place, 0, seen->print, 0, seen->flags & SITE_WRAPPER,
                         GPOINTER_TO_UINT(times), seen->size});
            site = records_at(added, ProfileSite, added->len - 1);
        }
        site->count = MAX(site->count, MAX(seen->count, 1));
        site->flags |=
            seen->flags & (SITE_CALL | SITE_WRITES | SITE_HANDLER | SITE_SPAWNS | SITE_RACY);
        site->flags |= seen->flags & SITE_HELPER ? SITE_RUNTIME | SITE_LIBC_CHECKED : 0;
        if (seen->touches == 0)
            continue;
        site->flags |= site->flags & SITE_SHARED ? SITE_SHARED_AGAIN : 0;
        if (!(site->flags & SITE_SHARED)) {
            news++;
            site->flags |= SITE_SHARED | (seen->flags & SITE_WRAPPER);
        }
        if (!(seen->flags & SITE_WRAPPER))
            site->flags &= ~SITE_WRAPPER;
    }
    g_array_append_vals(profile->sites, added->data, added->len);
    g_array_sort(profile->sites, records_compare_places);
    return news;
}

/* Of a word that everything uses, such as a global lock, the rare users are the ones to keep. */
static void add_group(Profile *profile, const StallTrace *trace, const StallTouch *touches,
                      guint count, GHashTable *known)
{
    guint start = profile->members->len;
    uint64_t group = 0;

    for (guint i = 0; i < count; i++) {
        const StallSite *site = records_at(trace->sites, StallSite, touches[i].site);
        if (count > LARGEST_GROUP && site->count > RARE_COUNT && i % (count / 16) != 0)
            continue;
        records_add(profile->members, ProfileMember, {.place = site->place});
        group = random_mix(group ^ site->place);
    }
    if (profile->members->len > MOST_MEMBERS || !g_hash_table_add(known, GSIZE_TO_POINTER(group)))
        g_array_set_size(profile->members, start);
    for (guint i = start; i < profile->members->len; i++)
        records_at(profile->members, ProfileMember, i)->group = group;
}

static void add_groups(Profile *profile, const StallTrace *trace)
{
    g_autoptr(GHashTable) known = g_hash_table_new(NULL, NULL);
    const StallTouch *touches = (const StallTouch *)trace->touches->data;

    each_record (ProfileMember, member, profile->members)
        g_hash_table_add(known, GSIZE_TO_POINTER(member->group));
    for (guint start = 0, end; start < trace->touches->len; start = end) {
        for (end = start;
             end < trace->touches->len && touches[end].object == touches[start].object;)
            end++;
        add_group(profile, trace, touches + start, end - start, known);
    }
}

guint profile_learn(Profile *profile, const StallTrace *trace)
{
    g_autoptr(GHashTable) tried = replace_modules(profile, trace);
    guint news = add_sites(profile, trace, tried);
    add_groups(profile, trace);
    profile_weigh(profile);
    return news;
}

void profile_peers(const Profile *profile, const ProfileSite *site, Random *random, GPtrArray *into)
{
    const ProfileMember *members = (const ProfileMember *)profile->members->data;
    g_autoptr(GArray) found = records_new(guint);

    for (guint i = 0; i < profile->members->len; i++)
        if (members[i].place == site->place)
            g_array_append_val(found, i);
    guint first = random && found->len ? random_below(random, found->len) : 0;
    for (guint k = first; k < found->len && (!random || k == first); k++) {
        guint at = g_array_index(found, guint, k);
        uint64_t group = members[at].group;
        while (at > 0 && members[at - 1].group == group)
            at--;
        for (; at < profile->members->len && members[at].group == group; at++) {
            ProfileSite *peer = profile_site(profile, members[at].place);
            if (peer && !g_ptr_array_find(into, peer, NULL))
                g_ptr_array_add(into, peer);
        }
    }
}
