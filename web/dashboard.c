#include "web/dashboard.h"

#include "base/error.h"
#include "base/resources.h"
#include "web/cluster_form.h"
#include "web/downloads.h"
#include "web/layout.h"
#include "web/public_text.h"
#include "web/views.h"

/* Requests beyond this many wait their turn, and so cannot take the machine from the farm. */
enum {
    CONNECTIONS = 3
};

static const char html_type[] = "text/html; charset=utf-8";

struct Dashboard {
    char *project;
    GAsyncQueue *idle; /* Store */
    FormMemory forms;
};

typedef struct {
    Dashboard *dashboard;
    Request *request;
    ViewArgs args;
    int64_t item; /* A second number in its path. */
} Call;

typedef struct {
    const char *method;
    const char *pattern; /* A # stands for a number. */
    const View *view;
    bool (*handle)(const Call *call, GError **error); /* If it is not a view. */
    bool secret;
} Route;

Dashboard *dashboard_open(const char *state, const char *project, GError **error)
{
    Dashboard *dashboard = g_new(Dashboard, 1);
    *dashboard = (Dashboard){.project = g_strdup(project),
                             .idle = g_async_queue_new_full((GDestroyNotify)store_close)};
    g_mutex_init(&dashboard->forms.lock);
    for (int i = 0; i < CONNECTIONS; i++) {
        Store *store = store_open(state, STORE_CREATE, error);
        if (!store) {
            dashboard_close(dashboard);
            return NULL;
        }
        g_async_queue_push(dashboard->idle, store);
    }
    return dashboard;
}

void dashboard_close(Dashboard *dashboard)
{
    g_async_queue_unref(dashboard->idle);
    g_mutex_clear(&dashboard->forms.lock);
    g_free(dashboard->project);
    g_free(dashboard);
}

const char *view_parameter(const ViewArgs *args, const char *name)
{
    return json_get_text(args->context->parameters, name);
}

static void reply_text(Request *request, HttpStatus status, const char *type, const char *text)
{
    reply_bytes(request, status, type, text, strlen(text));
}

static bool wants_json(const Request *request)
{
    return g_str_has_prefix(request_path(request), "/api/");
}

static bool offers_a_token(const Request *request)
{
    return json_get_text(request_parameters(request), "token") ||
           request_header(request, "Authorization");
}

/* The list that the page at PATH belongs to. */
static const char *section_of(const char *path)
{
    static const char *const sections[] = {"/clusters", "/rates", "/report", "/builds"};
    for (size_t i = 0; i < G_N_ELEMENTS(sections); i++)
        if (g_str_has_prefix(path, sections[i]))
            return sections[i];
    return g_str_has_prefix(path, "/test") ? "/rates" : "/clusters";
}

static void reply_trouble(Request *request, const char *project, HttpStatus status,
                          const char *message)
{
    if (wants_json(request)) {
        reply_problem(request, status, message);
        return;
    }
    const char *title = status == HTTP_UNAUTHORIZED ? "Sign in"
                        : status == HTTP_NOT_FOUND  ? "Not found"
                                                    : "That did not work";
    const char *section = section_of(request_path(request));
    g_autoptr(Page) page =
        page_new(&(PageContext){.project = project, .parameters = request_parameters(request)});
    layout_begin(page, title, "", false);
    html(page, "<h1>%s</h1><section class=\"card wide\">", title);
    if (status == HTTP_UNAUTHORIZED) {
        part_sign_in(page, offers_a_token(request) ? "That token is wrong."
                                                   : "This needs the farm's token.");
    } else {
        part_empty(page, page_format(page, "%s", message), NULL);
        html(page,
             "<p class=\"more\"><a id=\"back\" href=\"#\" hidden>← Back</a><a href=\"%s\">To the "
             "%s</a>"
             "<a href=\"/\">To the overview</a></p>",
             section, section + 1);
    }
    card_end(page);
    layout_end(page);
    reply_text(request, status, html_type, page_markup(page));
}

void dashboard_ask_for_token(Request *request)
{
    reply_trouble(request, NULL, HTTP_UNAUTHORIZED,
                  offers_a_token(request)
                      ? "that token is wrong: it is not the one in .farm/token"
                      : "this needs the token in .farm/token, as 'Authorization: Bearer TOKEN'");
}

/* Visitors are not told where the farm's folder is. */
static void reply_error(const Call *call, const GError *error)
{
    g_autoptr(GString) message = g_string_new(error->message);
    g_string_replace(message, store_state(call->args.store), ".farm", 0);
    reply_trouble(call->request, call->dashboard->project, http_status_of(error), message->str);
}

static void reply_view(const Call *call, const View *view, const void *data)
{
    if (call->args.as_json) {
        g_autoptr(json_t) json =
            view->to_json ? view->to_json(data) : struct_to_json(view->type, data);
        if (!call->args.context->signed_in)
            public_text_filter_json(json);
        reply_json(call->request, HTTP_OK, json);
        return;
    }
    g_autoptr(Page) page = page_new(call->args.context);
    view->show(page, data);
    layout_end(page);
    reply_text(call->request, call->args.refused ? HTTP_BAD_REQUEST : HTTP_OK, html_type,
               page_markup(page));
}

static bool send_view(const Call *call, const View *view, GError **error)
{
    void *data = view->read(&call->args, error);
    if (!data)
        return false;
    reply_view(call, view, data);
    view->type->free(data);
    return true;
}

static bool send_metrics(const Call *call, GError **error)
{
    g_autofree char *text = metrics_text(call->args.store, error);
    if (text)
        reply_text(call->request, HTTP_OK, "text/plain; version=0.0.4; charset=utf-8", text);
    return text;
}

static bool send_csv(const Call *call, GError **error)
{
    return downloads_send_rates(call->request, &call->args, error);
}

static bool send_run_file(const Call *call, GError **error)
{
    return downloads_send_run_file(call->request, call->args.store, call->args.id, call->item,
                                   error);
}

static bool send_build_log(const Call *call, GError **error)
{
    return downloads_send_build_log(call->request, call->args.store, call->args.id, error);
}

static json_t *read_form(Request *request, GError **error)
{
    g_autoptr(GBytes) body = request_body(request, error);
    if (!body)
        return NULL;
    size_t size;
    const char *text = g_bytes_get_data(body, &size);
    g_autoptr(GHashTable) fields =
        g_uri_parse_params(text ?: "", (gssize)size, "&", G_URI_PARAMS_WWW_FORM, NULL);
    if (!fields) {
        error_usage(error, "the request is not a form in UTF-8");
        return NULL;
    }
    json_t *form = json_object();
    GHashTableIter each;
    void *name;
    void *value;
    for (g_hash_table_iter_init(&each, fields); g_hash_table_iter_next(&each, &name, &value);)
        json_object_set_new(form, name, json_text(value));
    return form;
}

static bool edit_cluster(const Call *call, GError **error)
{
    Call after = *call;
    RefusedEdit edit = {0};
    g_autoptr(json_t) fields = read_form(call->request, error);
    if (!fields || !cluster_form_read(call->args.id, fields, &edit.form, error))
        return false;
    g_autoptr(GError) refusal = NULL;
    ClusterId next =
        cluster_form_apply(&call->dashboard->forms, call->args.store, fields, &edit.form, &refusal);
    if (!next && call->args.as_json) {
        g_propagate_error(error, g_steal_pointer(&refusal));
        return false;
    }
    if (next && !call->args.as_json) {
        g_autofree char *location = g_strdup_printf("/clusters/%" G_GINT64_FORMAT, next);
        reply_redirect(call->request, location);
        return true;
    }
    edit.why = refusal ? refusal->message : NULL;
    after.args.id = next ?: call->args.id;
    after.args.refused = next ? NULL : &edit;
    return send_view(&after, &cluster_view, error);
}

static const Route routes[] = {
    {"GET", "/", .view = &overview_view},
    {"GET", "/overview", .view = &overview_view},
    {"GET", "/clusters", .view = &clusters_view},
    {"GET", "/clusters/#", .view = &cluster_view},
    {"POST", "/clusters/#", .handle = edit_cluster, .secret = true},
    {"GET", "/rates", .view = &rates_view},
    {"GET", "/rates.csv", .handle = send_csv},
    {"GET", "/test", .view = &test_view},
    {"GET", "/runs", .view = &runs_view},
    {"GET", "/runs/#", .view = &run_view},
    {"GET", "/runs/#/files/#", .handle = send_run_file, .secret = true},
    {"GET", "/report", .view = &report_view},
    {"GET", "/report/#", .view = &report_view},
    {"GET", "/nights", .view = &nights_view},
    {"GET", "/builds", .view = &builds_view},
    {"GET", "/builds/#/log", .handle = send_build_log, .secret = true},
    {"GET", "/workers", .view = &workers_view},
    {"GET", "/metrics", .handle = send_metrics},
};

static bool path_matches(const char *pattern, const char *path, Call *call)
{
    int64_t *number = &call->args.id;
    for (; *pattern; pattern++) {
        if (*pattern == '#' && g_ascii_isdigit(*path)) {
            *number = g_ascii_strtoll(path, (char **)&path, 10);
            number = &call->item;
        } else if (*pattern == '#' || *pattern != *path++) {
            return false;
        }
    }
    return !*path || g_str_equal(path, "/");
}

/* Otherwise sets STATUS to why there is none. */
static const Route *find_route(Call *call, HttpStatus *status)
{
    const char *method = request_method(call->request);
    *status = HTTP_NOT_FOUND;
    for (const Route *route = routes; route < routes + G_N_ELEMENTS(routes); route++) {
        if (!path_matches(route->pattern, call->args.context->path, call))
            continue;
        if (g_str_equal(route->method, g_str_equal(method, "HEAD") ? "GET" : method))
            return route;
        *status = HTTP_BAD_METHOD;
    }
    return NULL;
}

static const Resource *find_asset(const Request *request)
{
    g_autofree char *path = g_strconcat("web/data", request_path(request), NULL);
    return resources_find(path);
}

bool dashboard_is_asset(const Request *request)
{
    return find_asset(request);
}

static void send_asset(Request *request, const Resource *asset)
{
    const char *type = g_str_has_suffix(asset->path, ".css")  ? "text/css; charset=utf-8"
                       : g_str_has_suffix(asset->path, ".js") ? "text/javascript; charset=utf-8"
                                                              : "image/svg+xml";
    reply_bytes(request, HTTP_OK, type, asset->data, asset->size);
}

void dashboard_answer(Dashboard *dashboard, Request *request, bool signed_in)
{
    bool as_json = wants_json(request);
    PageContext context = {dashboard->project,
                           request_path(request) + (as_json ? strlen("/api") : 0),
                           request_parameters(request), signed_in, NULL};
    Call call = {dashboard, request, {.context = &context, .as_json = as_json}, 0};
    HttpStatus status;
    const Route *route = find_route(&call, &status);

    if (dashboard_is_asset(request)) {
        send_asset(request, find_asset(request));
    } else if (!route) {
        reply_trouble(request, dashboard->project, status,
                      status == HTTP_NOT_FOUND ? "there is no such page"
                                               : "that page does not take this method");
    } else if (route->secret && !signed_in) {
        dashboard_ask_for_token(request);
    } else {
        g_autoptr(GError) error = NULL;
        call.args.store = g_async_queue_pop(dashboard->idle);
        if (!(route->view ? send_view(&call, route->view, &error) : route->handle(&call, &error)))
            reply_error(&call, error);
        /* The one used last has the warmest cache. */
        g_async_queue_push_front(dashboard->idle, call.args.store);
    }
}
