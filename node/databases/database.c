#include "node/databases/database.h"

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "core/text.h"

weir_sql_class weir_sql_class_of(const char *type)
{
    static const struct {
        const char *word;
        weir_sql_class class;
    } classes[] = {
        {"smallint", WEIR_SQL_INTEGER},   {"integer", WEIR_SQL_INTEGER},
        {"bigint", WEIR_SQL_INTEGER},     {"real", WEIR_SQL_REAL},
        {"double", WEIR_SQL_REAL},        {"numeric", WEIR_SQL_DECIMAL},
        {"boolean", WEIR_SQL_BOOLEAN},    {"bytea", WEIR_SQL_BYTES},
        {"date", WEIR_SQL_TEMPORAL},      {"time", WEIR_SQL_TEMPORAL},
        {"timestamp", WEIR_SQL_TEMPORAL}, {"interval", WEIR_SQL_TEMPORAL},
    };
    weir_text word = {type, strcspn(type, " (")};
    for (size_t i = 0; i < WEIR_LENGTH(classes) && !strchr(type, '['); i++)
        if (weir_text_is(word, classes[i].word))
            return classes[i].class;
    return WEIR_SQL_TEXT;
}

weir_sql_result weir_sql_refuse(weir_database *self, bool may_pass, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(self->refusal, sizeof self->refusal, format, arguments);
    va_end(arguments);
    /* It is stored as text, so it may not stop inside a character. */
    self->refusal[weir_utf8_valid_size(weir_text_of(self->refusal))] = '\0';
    for (char *at = self->refusal; *at; at++)
        if ((unsigned char)*at < ' ')
            *at = ' ';
    self->refusal_may_pass = may_pass;
    self->refusal_in_doubt = false;
    return WEIR_SQL_REFUSED;
}

weir_sql_result weir_sql_try(weir_database *self, const char *sql, const char *const *values,
                             size_t count, weir_sql_rows *out)
{
    weir_sql_value *bound = WEIR_NEW(self->scratch, weir_sql_value, count);
    for (size_t i = 0; i < count; i++)
        if (values[i])
            bound[i].text = weir_text_of(values[i]);
    return self->dialect->run(self, sql, bound, count, out ? out : &(weir_sql_rows){0});
}

bool weir_sql_run(weir_database *self, const char *sql, const char *const *values, size_t count,
                  weir_sql_rows *out)
{
    weir_sql_result result = weir_sql_try(self, sql, values, count, out);
    /* Such as a table that another writer was making at the same moment. */
    if (result == WEIR_SQL_REFUSED)
        (self->refusal_may_pass ? self->call->retry : self->call->fail)(self->call, "%s",
                                                                        self->refusal);
    return result == WEIR_SQL_DONE;
}

bool weir_sql_do(weir_database *self, const char *sql)
{
    return weir_sql_run(self, sql, NULL, 0, NULL);
}

bool weir_sql_provide(weir_database *self, const char *name, const char *columns)
{
    weir_found_table found;
    return self->dialect->describe(self, weir_sql_quote(self->scratch, name), &found) &&
           (found.columns.count ||
            weir_sql_do(self, weir_arena_format(self->scratch, "CREATE TABLE IF NOT EXISTS %s (%s)",
                                                name, columns)));
}

const char *weir_sql_number(weir_database *self, int64_t number)
{
    return weir_arena_format(self->scratch, "%" PRId64, number);
}

const char *weir_sql_string(weir_database *self, weir_text text)
{
    return text.bytes ? weir_arena_text(self->scratch, text.bytes, text.size) : NULL;
}

int64_t weir_sql_integer(const char *cell)
{
    return cell ? strtoll(cell, NULL, 10) : 0;
}

static const char *quote(weir_arena *arena, char mark, const char *text)
{
    char *quoted = weir_arena_alloc(arena, 2 * strlen(text) + 3), *at = quoted;
    for (*at++ = mark; *text; *at++ = *text++)
        if (*text == mark)
            *at++ = mark;
    *at = mark;
    return quoted;
}

const char *weir_sql_quote(weir_arena *arena, const char *name)
{
    return quote(arena, '"', name);
}

const char *weir_sql_literal(weir_arena *arena, const char *text)
{
    return text ? quote(arena, '\'', text) : "NULL";
}

const char *weir_sql_qualify(const weir_database *self, weir_arena *arena, const char *name)
{
    const char *dot = self->dialect->has_schemas ? strchr(name, '.') : NULL;
    if (!dot)
        return weir_sql_quote(arena, name);
    const char *schema = weir_arena_text(arena, name, (size_t)(dot - name));
    return weir_arena_format(arena, "%s.%s", weir_sql_quote(arena, schema),
                             weir_sql_quote(arena, dot + 1));
}
