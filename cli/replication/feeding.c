#include "cli/replication/feeding.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>
#include <strings.h>

#include "cli/replication/loop.h"
#include "core/key.h"
#include "core/text.h"
#include "node/replication/change.h"
#include "node/replication/source.h"
#include "node/taps/tap.h"

const char *weir_slot_name(weir_arena *arena, const char *owner)
{
    enum { MOST_SHOWN = 36 };
    const char *last = strrchr(owner, '/');
    char *shown = weir_arena_format(arena, "%.*s", MOST_SHOWN, last ? last + 1 : owner);
    for (char *at = shown; *at; at++)
        *at = (char)(weir_is_letter(*at) || weir_is_digit(*at) ? tolower(*at) : '_');
    return weir_arena_format(arena, "weir_%s_%08" PRIx32, shown,
                             (uint32_t)weir_key_hash(weir_text_of(owner)));
}

const char *weir_carrier_uri(weir_arena *arena, const weir_carrier *self, bool steered)
{
    weir_uri uri = self->source;
    uri.options.capacity = uri.options.count; /* so that pushing makes a copy */
    WEIR_PUSH(
        arena, uri.options,
        (weir_uri_option){"subscriptions", weir_subscriptions_encode(arena, &self->subscriptions)});
    if (steered)
        WEIR_PUSH(arena, uri.options, (weir_uri_option){"steered", "true"});
    return weir_uri_text(arena, &uri);
}

static weir_uri connection_of(weir_arena *arena, const weir_uri *uri, bool with_slot)
{
    static const char *const own[] = {"table",   "follow",   "filter",
                                      "columns", "pushdown", "subscriptions"};
    weir_uri plain = *uri;
    plain.options.count = plain.options.capacity = 0;
    for (size_t i = 0; i < uri->options.count; i++) {
        bool kept = with_slot || strcasecmp(uri->options.items[i].name, "slot") != 0;
        for (size_t o = 0; o < WEIR_LENGTH(own); o++)
            kept &= strcasecmp(uri->options.items[i].name, own[o]) != 0;
        if (kept)
            WEIR_PUSH(arena, plain.options, uri->options.items[i]);
    }
    return plain;
}

static bool is_capture(weir_arena *arena, const char *text, weir_uri *uri)
{
    return weir_uri_parse(arena, text, uri, &(weir_error){0}) &&
           strcmp(uri->scheme, "postgresql") == 0 && weir_uri_option_of(uri, "subscriptions");
}

const char *weir_without_subscriptions(weir_arena *arena, const char *text)
{
    weir_uri uri;
    if (!is_capture(arena, text, &uri))
        return text;
    uri = connection_of(arena, &uri, true);
    return weir_uri_text(arena, &uri);
}

static bool same_text(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

/* Where a connection leads, and as whom. The first input's other options hold for all. */
static const char *identify(weir_arena *arena, const weir_uri *uri)
{
    const char *user = weir_uri_option_of(uri, "user");
    return weir_arena_format(arena, "%s@%s", user ? user : "", weir_database_place(arena, uri));
}

/* An input that is a change stream itself, and so has a `name`, shares with none. */
static weir_carrier *find_carrier(weir_feeding_plan *self, const weir_uri *uri, const char *name)
{
    weir_arena *arena = self->arena;
    const char *place = identify(arena, uri),
               *slot = self->owner ? weir_uri_option_of(uri, "slot") : NULL;
    for (size_t i = 0; !name && i < self->carriers.count; i++) {
        weir_carrier *other = &self->carriers.items[i];
        if (other->subscriptions.items[0].declared &&
            strcmp(identify(arena, &other->source), place) == 0 &&
            (!slot || same_text(slot, weir_uri_option_of(&other->source, "slot"))))
            return other;
    }
    size_t number = self->carriers.count + 1;
    weir_carrier carrier = {
        .name = name ? name : weir_arena_format(arena, WEIR_CARRIER_PREFIX "changes%zu", number),
        .source = connection_of(arena, uri, self->owner != NULL)};
    if (!slot && self->owner) {
        slot = weir_slot_name(arena, weir_arena_format(arena, "%s %zu", self->owner, number));
        WEIR_PUSH(arena, carrier.source.options, (weir_uri_option){"slot", slot});
    }
    WEIR_PUSH(arena, self->carriers, carrier);
    return &self->carriers.items[number - 1];
}

static bool is_change_stream(const weir_input *input)
{
    bool same = !input->is_table && input->schema.count == WEIR_CHANGE_COLUMNS;
    for (size_t c = 0; same && c < WEIR_CHANGE_COLUMNS; c++)
        same = strcasecmp(input->schema.fields[c].name, weir_change_schema.fields[c].name) == 0;
    return same;
}

static bool subscribe(weir_feeding_plan *self, const weir_input *input,
                      const weir_endpoint *endpoint, weir_error *err)
{
    weir_arena *arena = self->arena;
    const weir_uri *uri = &endpoint->uri;
    const weir_option *pushdown = weir_options_find(&endpoint->options, "pushdown");
    weir_subscription_spec spec = {
        .name = weir_arena_string(arena, input->name),
        .tables = weir_names_split(arena, weir_uri_option_of(uri, "table")),
        .columns = weir_names_split(arena, weir_uri_option_of(uri, "columns")),
        .filter = weir_uri_option_of(uri, "filter"),
        .operations = WEIR_TAKES_ALL,
        .pushes = *(const bool *)((const char *)endpoint->settings + pushdown->offset),
    };
    bool whole = is_change_stream(input);
    if (!whole && !weir_subscription_declare(&spec, arena, input, err))
        return false;
    weir_carrier *carrier = find_carrier(self, uri, whole ? spec.name : NULL);
    WEIR_PUSH(arena, carrier->subscriptions, spec);
    if (!whole)
        WEIR_PUSH(
            arena, self->fed,
            (weir_fed_input){spec.name, weir_subscription_label(arena, &spec), carrier->name});
    return true;
}

bool weir_feeding_add(weir_feeding_plan *self, const weir_input *input, weir_strings *uris,
                      weir_error *err)
{
    for (size_t i = 0; i < uris->count; i++) {
        weir_endpoint endpoint;
        /* What is wrong with a URI is told where it is opened. */
        if (!weir_endpoint_for_input(self->arena, uris->items[i], &endpoint, &(weir_error){0}) ||
            !weir_tap_has_transactions(&endpoint, input))
            continue;
        if (strcmp(endpoint.uri.scheme, "postgresql") != 0 ||
            !weir_uri_option_of(&endpoint.uri, "table")) {
            WEIR_PUSH(self->arena, self->fed,
                      (weir_fed_input){.stream = weir_arena_string(self->arena, input->name)});
            return true;
        }
        if (uris->count > 1)
            return weir_fail(err, "\"%s\" follows a table, so it can have no other input",
                             input->name);
        uris->count = 0;
        return subscribe(self, input, &endpoint, err);
    }
    return true;
}

weir_strings weir_spec_captures(weir_arena *arena, const weir_spec *spec)
{
    weir_strings captures = {0};
    for (size_t i = 0; i < spec->inputs.count; i++) {
        const weir_strings *uris = &spec->inputs.items[i].uris;
        weir_uri uri;
        if (uris->count == 1 && is_capture(arena, uris->items[0], &uri))
            WEIR_PUSH(arena, captures, uris->items[0]);
    }
    return captures;
}

bool weir_captures_check(weir_arena *arena, const weir_spec *spec, weir_error *err)
{
    for (size_t i = 0; i < spec->inputs.count; i++) {
        const weir_strings *uris = &spec->inputs.items[i].uris;
        for (size_t u = 0; u < uris->count; u++) {
            weir_uri uri;
            if (weir_uri_parse(arena, uris->items[u], &uri, &(weir_error){0}) &&
                strcmp(uri.scheme, "postgresql") == 0 && !weir_source_check(uris->items[u], err))
                return false;
        }
    }
    return true;
}
