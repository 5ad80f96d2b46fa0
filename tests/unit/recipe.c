/* A recipe's stalls and suspects are stored as JSON, which must stay as in format 1. */
#include "controller/model/recipe.h"

static void assert_written_as(const StructType *type, const GPtrArray *list, const char *stored)
{
    g_autoptr(json_t) json = struct_list_to_json(type, list);
    g_autofree char *text = json_to_text(json);
    g_assert_cmpstr(text, ==, stored);
}

static void test_stalls(void)
{
    static const char stored[] =
        "[{\"moment\":\"as it starts\",\"thread\":1,\"visit\":null},"
        "{\"file\":null,\"function\":null,\"identity\":1,\"kind\":0,\"line\":null,"
        "\"module\":\"(generated code)\",\"offset\":4000000000,\"print\":0,\"when\":\"after\"},"
        "{\"file\":\"a.h\",\"function\":\"lock\",\"identity\":4000000001,"
        "\"inlined_at\":{\"file\":\"a.c\",\"function\":\"put\",\"line\":9},\"kind\":2,\"line\":3,"
        "\"module\":\"/vm\",\"offset\":5116,\"own\":true,\"print\":4000000002,\"symbol\":\"put\","
        "\"symbol_offset\":12,\"thread\":2,\"visit\":3,\"when\":\"before\"}]";
    g_autoptr(json_t) json = json_parse(stored, strlen(stored), NULL);
    g_autoptr(GPtrArray) stalls = recipe_stalls_from_json(json, NULL);
    const RecipeStall *moment = stalls->pdata[0], *generated = stalls->pdata[1];

    g_assert_null(moment->instruction);
    g_assert_cmpint(moment->moment, ==, MOMENT_THREAD_START);
    g_assert_null(generated->thread);
    g_assert_cmpint(generated->instruction->side, ==, STALL_AFTER);
    assert_written_as(&recipe_stall_type, stalls, stored);
}

static void test_suspects(void)
{
    static const char stored[] =
        "[{\"file\":null,\"function\":\"put\",\"line\":null,\"module\":\"/vm\",\"offset\":5116,"
        "\"role\":\"intervened\"},"
        "{\"file\":\"a.c\",\"function\":null,\"line\":1,\"module\":\"/vm\",\"offset\":16,"
        "\"role\":\"failed\",\"source\":{\"first_line\":1,\"lines\":[\"x++;\"]}}]";
    g_autoptr(json_t) json = json_parse(stored, strlen(stored), NULL);
    g_autoptr(GPtrArray) suspects = struct_list_from_json(&suspect_type, json, NULL);
    g_autofree char *text = suspect_text(suspects->pdata[0]);

    g_assert_cmpstr(text, ==, "intervened  put (/vm+0x13fc)");
    assert_written_as(&suspect_type, suspects, stored);
}

static Recipe *exact_recipe(guint stalls, bool unfinished)
{
    Recipe *recipe = recipe_new(1, 1, 1, 1);
    recipe->fingerprint = g_new0(RunFingerprint, 1);
    recipe->hits = recipe->runs = 1;
    recipe->unfinished = unfinished;
    while (recipe->stalls->len < stalls)
        struct_list_add(&recipe_stall_type, recipe->stalls);
    return recipe;
}

static void test_an_unfinished_recipe_is_not_final(void)
{
    g_autoptr(Recipe) finished = exact_recipe(3, false);
    g_autoptr(Recipe) shorter = exact_recipe(2, true);
    g_autoptr(Recipe) longer = exact_recipe(9, true);

    g_assert_true(recipe_is_final(finished));
    g_assert_false(recipe_is_final(shorter));
    g_assert_true(recipe_is_better(finished, shorter));
    g_assert_true(recipe_is_better(shorter, longer));
    g_assert_false(recipe_is_better(longer, shorter));
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/recipe/stalls", test_stalls);
    g_test_add_func("/recipe/suspects", test_suspects);
    g_test_add_func("/recipe/unfinished", test_an_unfinished_recipe_is_not_final);
    return g_test_run();
}
