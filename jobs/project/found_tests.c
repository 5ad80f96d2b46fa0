#include "jobs/project/found_tests.h"

#include "base/list.h"
#include "base/log.h"
#include "images/emulator.h"
#include "jobs/discover/ctest.h"
#include "jobs/discover/meson_tests.h"
#include "jobs/guest.h"
#include "jobs/project/test_job.h"
#include "jobs/wrapped_command.h"

static Inventory *inventory_of(const TestSearch *search)
{
    return search->files ? search->files->inventory : NULL;
}

static bool is_ignored(const TestGroup *group, const char *name)
{
    return group->ignore && fields_match_globs(group->ignore, name);
}

/* Adds to PARTS a test that is run as FOUND says. Takes the members of FOUND. */
static void add_part(const TestSearch *search, const GroupTest *whole, const char *name,
                     FoundTest found, GPtrArray *parts)
{
    const GroupTest *part = test_group_add_found(search->group, whole, name);
    inventory_put(inventory_of(search), FOUND_COMMAND, part, found);
    g_ptr_array_add(parts, (GroupTest *)part);
}

static const FoundTest *read_declared(const TestSearch *search, GError **error)
{
    TestGroup *group = search->group;
    Inventory *inventory = inventory_of(search);
    Placeholders values = test_group_placeholders(group, search->variant, search->files);
    g_autofree char *folder = placeholders_fill_path(&values, group->from_folder);
    g_autoptr(GError) cause = NULL;
    GPtrArray *declared = (group->from == FROM_CTEST ? ctest_read_tests : meson_tests_read)(
        folder, inventory_lister(inventory)->cancel, &cause);
    if (error_is(cause, ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }

    GPtrArray *parts = g_ptr_array_new();
    for (guint i = 0; declared && i < declared->len; i++) {
        const DeclaredTest *test = declared->pdata[i];
        char *untested = *test->command ? NULL : g_strdup("its program has not been built");
        if (is_ignored(group, test->name))
            g_free(untested);
        else
            add_part(search, NULL, test->name, (FoundTest){test, .untested = untested}, parts);
    }
    if (!parts->len) {
        char *reason = cause ? g_strdup(cause->message)
                             : g_strdup("the build declares no tests; does an option enable them?");
        add_part(search, NULL, NULL, (FoundTest){.untested = reason}, parts);
    }
    return inventory_put(inventory, FOUND_PARTS, group,
                         (FoundTest){.owned = declared, .parts = parts});
}

static GPtrArray *list_of_one(const GroupTest *test)
{
    GPtrArray *tests = g_ptr_array_new();
    g_ptr_array_add(tests, (GroupTest *)test);
    return tests;
}

GPtrArray *found_tests_whole(const TestSearch *search, GError **error)
{
    TestGroup *group = search->group;
    Placeholders values = test_group_placeholders(group, search->variant, search->files);
    if (group->from == FROM_NOTHING)
        return test_group_tests(group, &values, error);
    if (!inventory_of(search))
        return list_of_one(test_group_add_found(group, NULL, NULL));
    const FoundTest *found =
        inventory_get(inventory_of(search), FOUND_PARTS, group) ?: read_declared(search, error);
    return found ? g_ptr_array_ref(found->parts) : NULL;
}

/* Left to itself, farm splits only a program that is run with no arguments, which might already
 * choose cases, and whose exit status is all that counts. */
static const Framework *choose_framework(const TestSearch *search, const Cell *cell,
                                         const FoundTest *whole)
{
    const FrameworkChoice *choice = search->group->cases;
    g_autoptr(Job) job = test_job_new(search->project, cell, whole, NULL, search->files, NULL);
    guint program = wrapped_command_program(job->command);
    if (framework_choice_is_automatic(choice) &&
        (job->command[program + 1] ||
         (whole->declared && !declared_test_is_plain(whole->declared))))
        return NULL;
    g_autofree char *path = guest_find_program(job, job->command[program]);
    g_autofree char *host = path ? guest_to_host(job, path) : NULL;
    return framework_choose(choice, host);
}

static GStrv list_cases(const TestSearch *search, const Cell *cell, const FoundTest *listing,
                        GError **error)
{
    const CaseLister *lister = inventory_lister(inventory_of(search));
    g_autoptr(Image) image =
        image_get(&search->group->images[cell->arch], cell->arch, lister->cancel, error);
    g_autoptr(Job) job =
        image ? test_job_new(search->project, cell, listing, image, search->files, error) : NULL;
    g_autofree char *output =
        job ? lister->run(lister->data, job, listing->framework->any_status, lister->cancel, error)
            : NULL;
    g_auto(GStrv) cases = output ? framework_read_cases(listing->framework, output) : NULL;
    if (cases && !*cases) {
        error_format(error, ERROR_NOT_FOUND, "the listing names none");
        return NULL;
    }
    return g_steal_pointer(&cases);
}

static GStrv keep_wanted(const TestGroup *group, const GroupTest *whole, GStrv cases)
{
    g_autoptr(GStrvBuilder) wanted = g_strv_builder_new();
    for (; *cases; cases++) {
        g_autofree char *name = g_build_path("/", whole->test.name, *cases, NULL);
        if (!is_ignored(group, *cases) && !is_ignored(group, name))
            g_strv_builder_add(wanted, *cases);
    }
    return g_strv_builder_end(wanted);
}

/* A case's shard depends on its name alone. It is then the same in every commit, so that a
 * bisection of a shard keeps running the case that failed. */
static guint shard_of(const char *name, int shards)
{
    Hash hash = hash_bytes(name, strlen(name));
    hash.hex[8] = '\0';
    return (guint)(g_ascii_strtoull(hash.hex, NULL, 16) % (guint)shards);
}

static void add_shards(const TestSearch *search, const GroupTest *whole, FoundTest found,
                       GStrv cases, GPtrArray *parts)
{
    int count = search->group->shards;
    g_autoptr(GPtrArray) shards = list_new(g_strv_builder_unref);
    for (int i = 0; i < count; i++)
        g_ptr_array_add(shards, g_strv_builder_new());
    for (; *cases; cases++)
        g_strv_builder_add(shards->pdata[shard_of(*cases, count)], *cases);

    for (int i = 0; i < count; i++) {
        g_autofree char *name = g_strdup_printf(SHARD_PREFIX "%d-of-%d", i + 1, count);
        found.cases = g_strv_builder_end(shards->pdata[i]);
        if (*found.cases)
            add_part(search, whole, name, found, parts);
        else
            g_strfreev(found.cases);
    }
}

static void add_cases(const TestSearch *search, const GroupTest *whole, FoundTest found,
                      GPtrArray *parts)
{
    g_auto(GStrv) cases = keep_wanted(search->group, whole, found.listed);
    if (search->group->shards && framework_takes_many(found.framework)) {
        add_shards(search, whole, found, cases, parts);
        return;
    }
    for (char **name = cases; *name; name++) {
        found.cases = g_strdupv((char *[]){*name, NULL});
        add_part(search, whole, *name, found, parts);
    }
}

/* A program of a known framework runs all its cases when it is given none. If it is broken, that
 * run fails and shows why. Any other might do nothing, and pass. */
static void add_unlisted(const TestSearch *search, const GroupTest *whole,
                         const Framework *framework, const GError *cause, GPtrArray *parts)
{
    if (framework->name) {
        log_notice("%s is run whole on %s, since its cases could not be listed: %s",
                   whole->test.name, arch_name(search->variant.arch), cause->message);
        g_ptr_array_add(parts, (GroupTest *)whole);
        return;
    }
    char *reason = g_strconcat("its cases could not be listed: ", cause->message, NULL);
    add_part(search, whole, "*", (FoundTest){.untested = reason}, parts);
}

static bool can_list(const TestSearch *search)
{
    Arch arch = search->variant.arch;
    return inventory_lister(inventory_of(search))->may_prepare ||
           (image_is_ready(&search->group->images[arch], arch) && emulator_is_built());
}

static const FoundTest *split(const TestSearch *search, const GroupTest *whole, GError **error)
{
    Inventory *inventory = inventory_of(search);
    const FoundTest *known = inventory_get(inventory, FOUND_COMMAND, whole) ?: &(FoundTest){0};
    /* Listing is no stress test, and must not depend on the order of the matrix's configs. */
    Cell cell = {&whole->test, search->variant.arch, &(Config){.name = (char *)"normal"},
                 search->variant.flavour};
    FoundTest found = {.declared = known->declared};
    if (!known->untested && (whole->file || !whole->glob) && can_list(search))
        found.framework = choose_framework(search, &cell, known);

    g_autoptr(GError) cause = NULL;
    g_auto(GStrv) cases = found.framework ? list_cases(search, &cell, &found, &cause) : NULL;
    if (error_is(cause, ERROR_CANCELLED)) {
        g_propagate_error(error, g_steal_pointer(&cause));
        return NULL;
    }
    GPtrArray *parts = found.framework ? g_ptr_array_new() : list_of_one(whole);
    found.listed = cases;
    if (cases)
        add_cases(search, whole, found, parts);
    else if (found.framework)
        add_unlisted(search, whole, found.framework, cause, parts);
    return inventory_put(inventory, FOUND_PARTS, whole,
                         (FoundTest){.cases = g_steal_pointer(&cases), .parts = parts});
}

GPtrArray *found_tests_split(const TestSearch *search, const GroupTest *whole, GError **error)
{
    if (!search->group->cases || !inventory_of(search))
        return list_of_one(whole);
    const FoundTest *found =
        inventory_get(inventory_of(search), FOUND_PARTS, whole) ?: split(search, whole, error);
    return found ? g_ptr_array_ref(found->parts) : NULL;
}
