#include "base/error.h"
#include "controller/store/txn.h"
#include "images/arch.h"

typedef struct {
    char *name;
    int line;
} Inner;
DECLARE_STRUCT_TYPE(Inner, inner)
STRUCT_TYPE(Inner, inner, FIELD(Inner, name), FIELD(Inner, line, .omit_if_zero = true));

typedef struct {
    int64_t id;
    int64_t ended;
    bool open;
    double rate;
    GStrv words;
    GArray *days;
    Arch arch;
    unsigned archs;
    char *secret;
    Inner place;
    Inner *other;
    GPtrArray *frames;
} Outer;
DECLARE_STRUCT_TYPE(Outer, outer)
STRUCT_TYPE(Outer, outer, FIELD(Outer, id, .as_id = true),
            FIELD(Outer, ended, .null_if_zero = true), FIELD(Outer, open, .key = "is_open"),
            FIELD(Outer, rate), FIELD(Outer, words), FIELD(Outer, days),
            ENUM_FIELD(Outer, arch, arch_name, ARCH_COUNT),
            ENUM_SET_FIELD(Outer, archs, arch_name, ARCH_COUNT),
            FIELD(Outer, secret, .hidden = true),
            STRUCT_FIELD(Outer, place, Inner, inner_type, .flat = true),
            STRUCT_FIELD(Outer, other, Inner, inner_type), LIST_FIELD(Outer, frames, inner_type));

static const char sample[] =
    "{\"arch\":\"arm32\",\"archs\":[\"arm32\",\"aarch64\"],\"days\":[1,2],\"ended\":null,"
    "\"frames\":[{\"line\":3,\"name\":\"f\"}],\"id\":\"9007199254740993\",\"is_open\":true,"
    "\"name\":\"main\",\"other\":null,\"rate\":0.5,\"words\":[\"a\"]}";

static Outer *parse(const char *text, GError **error)
{
    g_autoptr(json_t) json = json_parse(text, strlen(text), NULL);
    return struct_from_json(&outer_type, json, error);
}

static void assert_is_sample(const Outer *outer)
{
    g_assert_cmpint(outer->id, ==, 9007199254740993);
    g_assert_cmpstr(outer->place.name, ==, "main");
    g_autoptr(json_t) json = struct_to_json(&outer_type, outer);
    g_autofree char *text = json_to_text(json);
    g_assert_cmpstr(text, ==, sample);
}

static void test_round_trip(void)
{
    g_autoptr(Outer) outer = parse(sample, NULL);
    outer->secret = g_strdup("never written");
    assert_is_sample(outer);
}

static void test_wrong_json(void)
{
    static const char *const wrong[] = {
        "[]",
        "{\"line\":\"3\"}",
        "{\"name\":3}",
        "{\"arch\":\"vax\"}",
        "{\"frames\":[1]}",
        "{\"line\":4294967296}",
    };
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(parse(wrong[i], &error));
        g_assert_error(error, FARM_ERROR, ERROR_DAMAGED);
    }
}

static Outer *query(const char *sql, GError **error)
{
    g_autoptr(Store) store = store_open("/nonexistent", STORE_READ, NULL);
    Txn *txn = txn_read(store);
    return txn_end_with_struct(txn, &outer_type, txn_struct(txn, &outer_type, sql), error);
}

static void test_rows(void)
{
    g_autofree char *sql = g_strdup_printf(
        "SELECT 9007199254740993 AS id, NULL AS ended, 1 AS open, 0.5 AS rate, '[\"a\"]' AS words, "
        "'[1,2]' AS days,"
        " %d AS arch, %d AS archs, 'main' AS name, '[{\"name\":\"f\",\"line\":3}]' AS frames",
        ARCH_ARM32, 1 << ARCH_ARM32 | 1 << ARCH_AARCH64);
    g_autoptr(Outer) outer = query(sql, NULL);
    assert_is_sample(outer);
}

static void test_wrong_columns(void)
{
    static const char *const wrong[] = {"SELECT 1 AS typo", "SELECT 1 AS name",
                                        "SELECT 'x' AS line", "SELECT 0.5 AS line"};
    for (size_t i = 0; i < G_N_ELEMENTS(wrong); i++) {
        g_autoptr(GError) error = NULL;
        g_assert_null(query(wrong[i], &error));
        g_assert_nonnull(strstr(error->message, "cannot read column"));
    }
}

int main(int argc, char **argv)
{
    g_test_init(&argc, &argv, NULL);
    g_test_add_func("/struct-type/round-trip", test_round_trip);
    g_test_add_func("/struct-type/wrong-json", test_wrong_json);
    g_test_add_func("/struct-type/rows", test_rows);
    g_test_add_func("/struct-type/wrong-columns", test_wrong_columns);
    return g_test_run();
}
