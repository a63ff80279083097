/* The encoded form is a row of the change stream's kind for each subscription, a line each. */
#include "node/replication/subscription.h"

#include <stdlib.h>

#include "core/key.h"
#include "core/text.h"
#include "node/replication/change.h"

enum { DECLARED = 1, MOVES = 2, MANUAL = 4, PUSHES = 8 };

bool weir_operations_parse(const weir_strings *names, unsigned *out, weir_error *err)
{
    static const char *const known[] = {"insert", "update", "delete", "truncate"};
    *out = 0;
    for (size_t i = 0; i < names->count; i++) {
        size_t bit = 0;
        while (bit < WEIR_LENGTH(known) && !weir_text_is(weir_text_of(names->items[i]), known[bit]))
            bit++;
        if (bit == WEIR_LENGTH(known)) {
            weir_fail(err, "there is no operation \"%s\"", names->items[i]);
            return weir_error_hint(err, "try insert, update, delete or truncate");
        }
        *out |= 1U << bit;
    }
    return true;
}

bool weir_subscription_needs_identity(const weir_subscription_spec *self)
{
    return self->operations & (WEIR_TAKES_UPDATES | WEIR_TAKES_DELETES);
}

bool weir_subscription_archives(const weir_subscription_spec *self)
{
    return self->moves || ~self->operations & (WEIR_TAKES_DELETES | WEIR_TAKES_TRUNCATES);
}

bool weir_table_is_pattern(const char *table)
{
    return !strchr(table, '"') && strpbrk(table, "*?");
}

weir_strings weir_names_split(weir_arena *arena, const char *list)
{
    weir_strings names = {0};
    while (list) {
        const char *end = list;
        for (bool quoted = false; *end && (quoted || *end != ','); end++)
            quoted ^= *end == '"';
        weir_text name = weir_text_trim((weir_text){list, (size_t)(end - list)});
        WEIR_PUSH(arena, names, weir_arena_text(arena, name.bytes, name.size));
        list = *end ? end + 1 : NULL;
    }
    return names;
}

bool weir_subscription_declare(weir_subscription_spec *self, weir_arena *arena,
                               const weir_input *input, weir_error *err)
{
    if (self->tables.count != 1 || weir_table_is_pattern(self->tables.items[0]))
        return weir_fail_at(err, input->span, "\"%s\" can be fed by only one table", input->name);
    if (self->columns.count || self->key.count || self->moves) {
        weir_fail_at(err, input->span, "\"%s\" declares the columns and key of its subscription",
                     input->name);
        return weir_error_hint(err, "leave out columns, key and move");
    }
    self->declared = true;
    for (size_t c = 0; c < input->schema.count; c++) {
        const weir_ast_column *column = &input->columns[c];
        if (column->fields.count > 1)
            return weir_fail_at(err, column->name.span,
                                "a column from a database cannot be joined from several");
        const char *name = column->fields.count ? column->fields.items[0].text : column->name.text;
        WEIR_PUSH(arena, self->columns, weir_arena_string(arena, name));
        WEIR_PUSH(arena, self->kinds, column->format.text ? WEIR_TYPE_NULL : column->type.kind);
    }
    for (size_t k = 0; k < input->key_count; k++)
        WEIR_PUSH(arena, self->key, self->columns.items[input->key[k]]);
    if (!input->is_table)
        self->operations &= WEIR_TAKES_INSERTS;
    return true;
}

static void put_string(const char *text, weir_buffer *out)
{
    weir_buffer_append(out, "\t", 1);
    weir_field_put_string(text, out);
}

static void put_strings(const weir_strings *strings, weir_buffer *out)
{
    weir_buffer_print(out, "\t%zu", strings->count);
    for (size_t i = 0; i < strings->count; i++)
        put_string(strings->items[i], out);
}

/* What each of its tables is to give. */
static void put_content(const weir_subscription_spec *self, weir_buffer *out)
{
    put_strings(&self->columns, out);
    put_strings(&self->key, out);
    put_string(self->filter, out);
    weir_buffer_print(out, "\t%u\t%zu", self->operations, self->kinds.count);
    for (size_t c = 0; c < self->kinds.count; c++)
        weir_buffer_print(out, "\t%d", (int)self->kinds.items[c]);
    put_string(self->destination, out);
}

uint64_t weir_subscription_fingerprint(const weir_subscription_spec *self)
{
    weir_buffer content = {0};
    put_content(self, &content);
    uint64_t hash = weir_key_hash(weir_buffer_text(&content));
    weir_buffer_free(&content);
    return hash;
}

const char *weir_subscription_label(weir_arena *arena, const weir_subscription_spec *self)
{
    if (!self->declared)
        return self->name;
    weir_subscription_spec layout = {
        .columns = self->columns, .key = self->key, .kinds = self->kinds};
    return weir_arena_format(arena, "%s#%06x", self->name,
                             (unsigned)(weir_subscription_fingerprint(&layout) & 0xffffff));
}

const char *weir_subscriptions_encode(weir_arena *arena, const weir_subscription_specs *list)
{
    weir_buffer out = {0};
    for (size_t i = 0; i < list->count; i++) {
        const weir_subscription_spec *self = &list->items[i];
        weir_buffer_print(&out, "%s%d", i ? "\n" : "",
                          self->declared * DECLARED | self->moves * MOVES | self->manual * MANUAL |
                              self->pushes * PUSHES);
        put_string(self->name, &out);
        put_strings(&self->tables, &out);
        put_strings(&self->excluded, &out);
        put_content(self, &out);
    }
    const char *text = weir_arena_string(arena, weir_buffer_string(&out));
    weir_buffer_free(&out);
    return text;
}

typedef struct {
    weir_arena *arena;
    weir_text rest;
    bool damaged;
} decoder;

static const char *get_optional(decoder *self)
{
    self->damaged |= !self->rest.bytes;
    return weir_field_string(self->arena, weir_row_next(&self->rest));
}

static const char *get_string(decoder *self)
{
    const char *text = get_optional(self);
    self->damaged |= !text;
    return text ? text : "";
}

static unsigned get_number(decoder *self, unsigned most)
{
    unsigned long number = strtoul(get_string(self), NULL, 10);
    self->damaged |= number > most;
    return self->damaged ? 0 : (unsigned)number;
}

static weir_strings get_strings(decoder *self)
{
    weir_strings strings = {0};
    for (unsigned left = get_number(self, UINT16_MAX); left > 0; left--)
        WEIR_PUSH(self->arena, strings, get_string(self));
    return strings;
}

static weir_subscription_spec get_subscription(decoder *self)
{
    unsigned flags = get_number(self, 2 * PUSHES - 1);
    weir_subscription_spec out = {.declared = flags & DECLARED,
                                  .moves = flags & MOVES,
                                  .manual = flags & MANUAL,
                                  .pushes = flags & PUSHES};
    out.name = get_string(self);
    out.tables = get_strings(self);
    out.excluded = get_strings(self);
    out.columns = get_strings(self);
    out.key = get_strings(self);
    out.filter = get_optional(self);
    out.operations = get_number(self, WEIR_TAKES_ALL);
    for (unsigned left = get_number(self, WEIR_MOST_COLUMNS); left > 0; left--)
        WEIR_PUSH(self->arena, out.kinds, (weir_type_kind)get_number(self, WEIR_TYPE_INTERVAL));
    out.destination = get_optional(self);
    self->damaged |= self->rest.bytes || (out.declared && out.kinds.count != out.columns.count);
    return out;
}

bool weir_subscriptions_decode(weir_arena *arena, const char *text, weir_subscription_specs *out,
                               weir_error *err)
{
    decoder self = {.arena = arena};
    *out = (weir_subscription_specs){0};
    do {
        self.rest = (weir_text){text, strcspn(text, "\n")};
        text += self.rest.size;
        WEIR_PUSH(arena, *out, get_subscription(&self));
    } while (*text++);
    if (!self.damaged)
        return true;
    weir_fail(err, "the option \"subscriptions\" is Weir's own, and this one is damaged");
    return weir_error_hint(err, "name a table with ?table=NAME");
}
