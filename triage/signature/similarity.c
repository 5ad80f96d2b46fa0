#include "triage/signature/similarity.h"

#include "base/list.h"
#include "triage/name.h"
#include "triage/signature/message.h"

enum {
    MOST_HIDDEN = 2,    /* Frames that inlining or tail calls may take from one spot of a stack. */
    LINE_DRIFT = 60,    /* Lines that an edit may move a check by. */
    DRIFT_DIVISOR = 32, /* Between builds, code moves by at most its offset / this. */
};

static bool is_kind(const Signature *signature, const char *kind)
{
    return g_str_equal(signature->kind, kind);
}

static bool is_signal(const Signature *signature)
{
    return g_str_has_prefix(signature->kind, "SIG");
}

static bool is_located(const Signature *signature)
{
    return signature->frames->len || signature->peers->len || signature->unnamed_code.module;
}

/* Whether VAGUE's kind may be PRECISE's with less evidence: a failed assert is only a SIGABRT in a
 * core. */
static bool kind_covers(const Signature *vague, const Signature *precise)
{
    if (is_kind(vague, SIGNATURE_KIND_CRASH))
        return !is_kind(precise, SIGNATURE_KIND_HANG);
    if (is_kind(vague, SIGNATURE_KIND_FAULT))
        return is_kind(precise, SIGNATURE_KIND_OVERFLOW) && vague->frames->len == 1;
    return is_kind(vague, SIGNATURE_KIND_ABORT) && !is_signal(precise) &&
           !is_kind(precise, SIGNATURE_KIND_HANG);
}

static Similarity compare_kinds(const Signature *a, const Signature *b)
{
    if (is_kind(a, b->kind))
        return SIMILARITY_SAME;
    return kind_covers(a, b) || kind_covers(b, a) ? SIMILARITY_PROBABLE : SIMILARITY_DIFFERENT;
}

static const char *frame_at(const Signature *signature, guint index)
{
    const char *name = index < signature->frames->len ? signature->frames->pdata[index] : NULL;
    return name && !g_str_equal(name, SIGNATURE_UNNAMED) ? name : NULL;
}

/* How many frames after FROM the function NAME is; 0 if it is not within reach. */
static guint distance_to(const Signature *signature, guint from, const char *name)
{
    for (guint i = 1; name && i <= MOST_HIDDEN; i++)
        if (frame_at(signature, from + i) && name_same(frame_at(signature, from + i), name))
            return i;
    return 0;
}

/* The frames at I and J are one function. Compares COUNT of their callers. */
static Similarity compare_callers(const Signature *a, guint i, const Signature *b, guint j,
                                  int count)
{
    for (; count > 0; count--) {
        const char *caller_a = frame_at(a, ++i), *caller_b = frame_at(b, ++j);
        if (!caller_a || !caller_b || i >= (guint)a->own_frames || j >= (guint)b->own_frames)
            return SIMILARITY_PROBABLE;
        if (!name_same(caller_a, caller_b))
            return distance_to(a, i, caller_b) || distance_to(b, j, caller_a)
                       ? SIMILARITY_PROBABLE
                       : SIMILARITY_DIFFERENT;
    }
    return SIMILARITY_SAME;
}

/* Whether SHORTER failed on the very line at which FULLER made the call that failed. Compilers lose
 * track of small inlined functions. The callers' lines show how far the file has moved. */
static bool fails_at_call(const Signature *shorter, const Signature *fuller, guint hidden)
{
    if (!is_signal(shorter) || !is_kind(shorter, fuller->kind) || hidden + 1 >= SIGNATURE_LINES ||
        !shorter->lines[0] || !fuller->lines[hidden])
        return false;
    int shift = shorter->lines[0] - fuller->lines[hidden];
    return shift == 0 ||
           (shorter->lines[1] && shift == shorter->lines[1] - fuller->lines[hidden + 1]);
}

/* Whether SHORTER is FULLER without its innermost frames. */
static bool lacks_top_of(const Signature *shorter, const Signature *fuller)
{
    guint i = signature_first_named(shorter), j = signature_first_named(fuller);
    guint hidden = distance_to(fuller, j, frame_at(shorter, i));
    return hidden &&
           (shorter->top_may_be_missing || i > 0 || fails_at_call(shorter, fuller, j + hidden)) &&
           compare_callers(shorter, i, fuller, j + hidden, 1) != SIMILARITY_DIFFERENT;
}

static bool is_logged_culprit_of(const Signature *logged, const Signature *cored)
{
    return cored->logged_culprit && !logged->logged_culprit &&
           name_same(cored->logged_culprit, frame_at(logged, signature_first_named(logged)));
}

/* Two samples of one spin share the loop and all that called it, but not what the loop calls. */
static Similarity compare_spins(const Signature *a, const Signature *b)
{
    for (guint i = 0; i <= MOST_HIDDEN && frame_at(a, i); i++) {
        for (guint j = 0; j <= MOST_HIDDEN && frame_at(b, j); j++) {
            if (!name_same(frame_at(a, i), frame_at(b, j)))
                continue;
            if (i == 0 && j == 0)
                return SIMILARITY_SAME;
            bool is_entry = !frame_at(a, i + 1) || !frame_at(b, j + 1);
            return i == 0 || j == 0 || !is_entry ? SIMILARITY_PROBABLE : SIMILARITY_UNKNOWN;
        }
    }
    return SIMILARITY_DIFFERENT;
}

static Similarity compare_frames(const Signature *a, const Signature *b)
{
    if (a->is_spin && b->is_spin)
        return compare_spins(a, b);
    guint i = signature_first_named(a), j = signature_first_named(b);
    if (!frame_at(a, i) || !frame_at(b, j))
        return SIMILARITY_UNKNOWN;
    if (name_same(frame_at(a, i), frame_at(b, j))) {
        Similarity callers =
            compare_callers(a, i, b, j, MIN(a->frames_to_match, b->frames_to_match) - 1);
        return i || j ? MIN(callers, SIMILARITY_PROBABLE) : callers;
    }
    if (lacks_top_of(a, b) || lacks_top_of(b, a) || is_logged_culprit_of(a, b) ||
        is_logged_culprit_of(b, a))
        return SIMILARITY_PROBABLE;
    if ((i || j) && a->expression && b->expression)
        return SIMILARITY_UNKNOWN;
    /* If one's top frame has no name, it may be the function that the other names. */
    return (i > 0 && j + 1 >= (guint)b->own_frames) || (j > 0 && i + 1 >= (guint)a->own_frames)
               ? SIMILARITY_UNKNOWN
               : SIMILARITY_DIFFERENT;
}

static guint count_shared(const GPtrArray *a, const GPtrArray *b)
{
    guint shared = 0;
    each_in (const char, name, a)
        shared += g_ptr_array_find_with_equal_func((GPtrArray *)b, name, g_str_equal, NULL);
    return shared;
}

static Similarity compare_peers(const Signature *a, const Signature *b)
{
    guint shared = count_shared(a->peers, b->peers);
    if (shared == a->peers->len && shared == b->peers->len)
        return SIMILARITY_SAME;
    if (shared == MIN(a->peers->len, b->peers->len))
        return SIMILARITY_PROBABLE;
    return a->peers_vary && b->peers_vary && shared >= 2 &&
                   shared * 2 > MAX(a->peers->len, b->peers->len)
               ? SIMILARITY_PROBABLE
               : SIMILARITY_DIFFERENT;
}

static Similarity compare_unnamed_code(const UnnamedCode *a, const UnnamedCode *b)
{
    if (!g_str_equal(a->module, b->module))
        return SIMILARITY_DIFFERENT;
    if (a->offset == b->offset)
        return SIMILARITY_SAME;
    uint64_t drift = MAX(a->offset, b->offset) - MIN(a->offset, b->offset);
    bool has_addresses = a->address && b->address;
    if (drift > a->offset / DRIFT_DIVISOR ||
        (has_addresses && !g_str_equal(a->address, b->address)))
        return SIMILARITY_DIFFERENT;
    bool same_caller = a->caller_offset && a->caller_offset == b->caller_offset;
    bool same_field = has_addresses && !g_str_equal(a->address, "0");
    bool is_large = a->offset > 0x10000;
    return is_large && (same_caller || same_field || (has_addresses && drift < a->offset / 128))
               ? SIMILARITY_PROBABLE
               : SIMILARITY_DIFFERENT;
}

static Similarity compare_locations(const Signature *a, const Signature *b)
{
    if (a->peers->len && b->peers->len)
        return compare_peers(a, b);
    if (a->unnamed_code.module && b->unnamed_code.module)
        return compare_unnamed_code(&a->unnamed_code, &b->unnamed_code);
    if (a->peers->len || b->peers->len) {
        bool shares = count_shared(a->peers, b->frames) || count_shared(b->peers, a->frames);
        return shares ? SIMILARITY_PROBABLE : SIMILARITY_UNKNOWN;
    }
    return compare_frames(a, b);
}

static bool differ(const char *a, const char *b)
{
    return a && b && !g_str_equal(a, b);
}

/* Whether A says what failed only by an expression, and B only in words. */
static bool has_only_check(const Signature *a, const Signature *b)
{
    return a->expression && !message_is_empty_check(a->expression) && !a->message &&
           !b->expression && b->message;
}

/* SIMILARITY_UNKNOWN if either has no message or expression. */
static Similarity compare_messages(const Signature *a, const Signature *b, bool same_location)
{
    if (differ(a->expression, b->expression))
        return message_expression_extends(a->expression, b->expression) ||
                       message_expression_extends(b->expression, a->expression)
                   ? SIMILARITY_PROBABLE
                   : SIMILARITY_DIFFERENT;
    bool checked = a->expression && b->expression;
    /* The allocator's complaint about one bug varies with the block's size and the heap's state. */
    if (same_location && is_kind(a, SIGNATURE_KIND_HEAP))
        return SIMILARITY_SAME;
    /* Error lines that differ in a name are of different checks. A signature that was stored
     * without one may stand for any, so the first to come takes over its cluster. */
    if (is_kind(a, SIGNATURE_KIND_FAILURE) && checked && g_strcmp0(a->message, b->message))
        return a->message && b->message ? SIMILARITY_DIFFERENT : SIMILARITY_PROBABLE;
    if (is_kind(a, b->kind) && (has_only_check(a, b) || has_only_check(b, a)))
        return SIMILARITY_DIFFERENT;
    if (!a->message || !b->message)
        return checked ? SIMILARITY_SAME : SIMILARITY_UNKNOWN;
    MessageMatch match = message_compare(a->message, b->message);
    if (match >= MESSAGE_VALUES)
        return SIMILARITY_SAME;
    bool is_specific = checked && !message_is_empty_check(a->expression);
    if (match == MESSAGE_DIFFERENT)
        return SIMILARITY_DIFFERENT;
    return same_location || is_specific || match == MESSAGE_EXTENDED || (a->file && b->file)
               ? SIMILARITY_PROBABLE
               : SIMILARITY_DIFFERENT;
}

/* Whether its words, such as "nil pointer dereference", are those of many bugs. */
static bool is_known_only_by_test(const Signature *signature)
{
    return signature->test && !signature->suite && !signature->expression;
}

/* At least one has no stack, so the messages decide. */
static Similarity compare_unlocated(const Signature *a, const Signature *b, Similarity messages)
{
    if (differ(a->column, b->column))
        return SIMILARITY_DIFFERENT;
    if (a->check_line && b->check_line && ABS(a->check_line - b->check_line) > LINE_DRIFT)
        return SIMILARITY_UNKNOWN;
    if (is_located(a) != is_located(b) && is_known_only_by_test(is_located(a) ? b : a))
        return SIMILARITY_UNKNOWN;
    if (messages == SIMILARITY_UNKNOWN) {
        bool same_file = a->file && b->file && is_kind(a, b->kind);
        bool is_rare_kind = is_kind(a, b->kind) && !is_signal(a) &&
                            !is_kind(a, SIGNATURE_KIND_HANG) && !is_kind(a, SIGNATURE_KIND_CRASH) &&
                            !is_kind(a, SIGNATURE_KIND_ASSERT) && !a->message && !b->message &&
                            is_located(a) != is_located(b) && !a->suite && !b->suite &&
                            !strstr(a->kind, "Assert");
        return same_file || is_rare_kind ? SIMILARITY_PROBABLE : SIMILARITY_UNKNOWN;
    }
    return is_located(a) || is_located(b) || !a->file != !b->file
               ? MIN(messages, SIMILARITY_PROBABLE)
               : messages;
}

/* If free() was a tail call, the function that made it is missing, and its caller is named instead.
 */
static Similarity compare_freed_in(const Signature *a, const Signature *b)
{
    if (!g_strcmp0(a->freed_in, b->freed_in))
        return SIMILARITY_SAME;
    return !a->freed_in || !b->freed_in || !g_strcmp0(a->freed_in, b->freed_in_caller) ||
                   !g_strcmp0(b->freed_in, a->freed_in_caller)
               ? SIMILARITY_PROBABLE
               : SIMILARITY_DIFFERENT;
}

/* Failures that only their tests or cases tell apart are never one bug. A case may be the same as a
 * failure whose case or suite is unknown.
 */
static Similarity compare_cases(const Signature *a, const Signature *b)
{
    if (differ(a->test, b->test))
        return SIMILARITY_DIFFERENT;
    if (!a->suite || !b->suite)
        return a->suite || b->suite ? SIMILARITY_PROBABLE : SIMILARITY_SAME;
    if (*a->suite && *b->suite && differ(a->suite, b->suite))
        return SIMILARITY_DIFFERENT;
    return differ(a->suite, b->suite) ? SIMILARITY_PROBABLE : SIMILARITY_SAME;
}

Similarity signature_similarity(const Signature *a, const Signature *b)
{
    Similarity kinds = MIN(compare_kinds(a, b), compare_freed_in(a, b));
    kinds = MIN(kinds, compare_cases(a, b));
    if (kinds == SIMILARITY_DIFFERENT || differ(a->instance, b->instance))
        return SIMILARITY_DIFFERENT;
    Similarity location = compare_locations(a, b);
    if (location == SIMILARITY_DIFFERENT ||
        (location != SIMILARITY_SAME && differ(a->file, b->file)))
        return SIMILARITY_DIFFERENT;
    Similarity messages = compare_messages(a, b, location >= SIMILARITY_PROBABLE);
    if (messages == SIMILARITY_DIFFERENT)
        return SIMILARITY_DIFFERENT;
    if (location == SIMILARITY_UNKNOWN) {
        Similarity similarity = compare_unlocated(a, b, messages);
        bool has_check = a->expression && b->expression;
        return is_located(a) && is_located(b) && !has_check ? MIN(similarity, SIMILARITY_UNKNOWN)
                                                            : MIN(similarity, kinds);
    }
    if (messages == SIMILARITY_UNKNOWN) {
        bool either_has_message = a->expression || b->expression || a->message || b->message;
        messages = either_has_message ? SIMILARITY_PROBABLE : SIMILARITY_SAME;
    }
    if (differ(a->file, b->file))
        messages = MIN(messages, SIMILARITY_PROBABLE);
    return MIN(MIN(kinds, location), messages);
}

int signature_detail(const Signature *signature)
{
    guint named = signature->own_frames - signature_first_named(signature);
    if (signature->is_spin)
        return -(int)named; /* The shortest sample is the one nearest to the loop. */
    return 64 * (signature->expression || signature->message) +
           32 * (signature_culprit(signature) || signature->peers->len) +
           16 * !is_kind(signature, SIGNATURE_KIND_CRASH) +
           8 * !signature->top_may_be_missing * (named > 0) +
           (int)MIN(named + signature->peers->len, 6) + (signature->file != NULL);
}

bool signature_reworded(const Signature *a, const Signature *b)
{
    if (compare_kinds(a, b) == SIMILARITY_DIFFERENT || compare_cases(a, b) == SIMILARITY_DIFFERENT)
        return false;
    Similarity location = compare_locations(a, b);
    if (location >= SIMILARITY_PROBABLE)
        return true;
    if (location == SIMILARITY_UNKNOWN)
        return a->file && !g_strcmp0(a->file, b->file) && a->message && b->message &&
               message_compare(a->message, b->message) >= MESSAGE_CLOSE;
    /* A function that was renamed still has the same assert or, if it has none, the same caller. */
    if (a->expression || b->expression)
        return compare_messages(a, b, true) == SIMILARITY_SAME &&
               !message_is_empty_check(a->expression ?: "");
    return compare_messages(a, b, true) != SIMILARITY_DIFFERENT && signature_culprit(a) &&
           signature_culprit(b) && !name_same(signature_culprit(a), signature_culprit(b)) &&
           compare_callers(a, 0, b, 0, 1) == SIMILARITY_SAME;
}

static GPtrArray *culprit_names(const Signature *signature)
{
    GPtrArray *names = g_ptr_array_new();
    g_ptr_array_extend(names, signature->peers, NULL, NULL);
    for (int i = 0; i < MIN(signature->own_frames, 2); i++)
        if (frame_at(signature, i))
            g_ptr_array_add(names, signature->frames->pdata[i]);
    if (signature->freed_in)
        g_ptr_array_add(names, signature->freed_in);
    return names;
}

GPtrArray *signature_terms(const Signature *signature)
{
    GPtrArray *terms = culprit_names(signature);
    for (guint i = 0; i < terms->len; i++)
        terms->pdata[i] = (char *)name_last(terms->pdata[i]);
    /* That two cases failed does not make them related. */
    bool is_bare = !g_strcmp0(signature->expression, EVIDENCE_CASE_FAILED);
    char *others[] = {is_bare ? NULL : signature->expression, signature->file,
                      signature->unnamed_code.module};
    for (size_t i = 0; i < G_N_ELEMENTS(others); i++)
        if (others[i])
            g_ptr_array_add(terms, others[i]);
    return terms;
}

char *signature_relation(const Signature *a, const Signature *b)
{
    if (signature_similarity(a, b) >= SIMILARITY_PROBABLE)
        return g_strdup("may be the same bug, seen in less detail");
    if (a->freed_in && !g_strcmp0(a->freed_in, b->freed_in))
        return g_strdup_printf("memory freed in %s", a->freed_in);
    if (a->expression && is_kind(a, SIGNATURE_KIND_ASSERT) &&
        !g_strcmp0(a->expression, b->expression) && !message_is_empty_check(a->expression))
        return g_strdup("the same check");
    g_autoptr(GPtrArray) names_a = culprit_names(a);
    g_autoptr(GPtrArray) names_b = culprit_names(b);
    each_in (const char, name, names_a)
        each_in (const char, other, names_b)
            if (name_same(name, other))
                return g_strdup_printf("also in %s", name);
    if (a->file && !g_strcmp0(a->file, b->file))
        return g_strdup_printf("also in %s", a->file);
    return NULL;
}

/* Adds "LABEL value", if those of SIGNATURES that know the string at OFFSET agree on it. */
static void add_common(GStrvBuilder *phrases, const GPtrArray *signatures, const char *label,
                       size_t offset)
{
    const char *common = NULL;
    each_in (Signature, signature, signatures) {
        const char *value = G_STRUCT_MEMBER(char *, signature, offset);
        if (differ(common, value))
            return;
        common = common ?: value;
    }
    g_autofree char *phrase = common ? g_strdup_printf("%s %s", label, common) : NULL;
    if (phrase)
        g_strv_builder_add(phrases, phrase);
}

static bool all_pass_through(const GPtrArray *signatures, const char *name)
{
    each_in (const Signature, signature, signatures) {
        bool passes = !signature->frames->len && !signature->peers->len;
        each_in (const char, other, signature->frames)
            passes |= name_same(name, other);
        each_in (const char, other, signature->peers)
            passes |= name_same(name, other);
        if (!passes)
            return false;
    }
    return true;
}

GStrv signature_common_traits(const GPtrArray *signatures)
{
    g_autoptr(GStrvBuilder) phrases = g_strv_builder_new();
    add_common(phrases, signatures, "kind", offsetof(Signature, kind));
    add_common(phrases, signatures, "check", offsetof(Signature, expression));
    add_common(phrases, signatures, "message", offsetof(Signature, message));
    add_common(phrases, signatures, "file", offsetof(Signature, file));
    add_common(phrases, signatures, "freed in", offsetof(Signature, freed_in));
    add_common(phrases, signatures, "module", offsetof(Signature, unnamed_code.module));
    add_common(phrases, signatures, "bad address", offsetof(Signature, unnamed_code.address));
    bool is_case = signatures->len && ((const Signature *)signatures->pdata[0])->suite;
    add_common(phrases, signatures, is_case ? "case" : "nothing known but the test",
               offsetof(Signature, test));

    const Signature *fullest = NULL;
    each_in (const Signature, signature, signatures)
        if (!fullest || signature_detail(signature) > signature_detail(fullest))
            fullest = signature;
    g_autoptr(GPtrArray) names = fullest ? culprit_names(fullest) : g_ptr_array_new();
    each_in (const char, name, names) {
        g_autofree char *phrase = g_strdup_printf("function %s", name);
        if (all_pass_through(signatures, name))
            g_strv_builder_add(phrases, phrase);
    }
    return g_strv_builder_end(phrases);
}
