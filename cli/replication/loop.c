#include "cli/replication/loop.h"

#include <fnmatch.h>
#include <string.h>

const char *weir_database_place(weir_arena *arena, const weir_uri *uri)
{
    static const char *const telling[] = {"host", "hostaddr", "port", "dbname", "service"};
    const char *text = uri->path;
    for (size_t i = 0; i < WEIR_LENGTH(telling); i++) {
        const char *value = weir_uri_option_of(uri, telling[i]);
        text = weir_arena_format(arena, "%s %s", text, value ? value : "");
    }
    return text;
}

/* With no database named, PostgreSQL takes the one of the user's name. */
static bool is_same_database(weir_arena *arena, const weir_uri *a, const weir_uri *b)
{
    const char *slash = a->path ? strchr(a->path, '/') : NULL;
    const char *one = weir_uri_option_of(a, "user"), *other = weir_uri_option_of(b, "user");
    return strcmp(a->scheme, b->scheme) == 0 &&
           strcmp(weir_database_place(arena, a), weir_database_place(arena, b)) == 0 &&
           ((slash && slash[1]) || strcmp(one ? one : "", other ? other : "") == 0);
}

static const char *qualify(weir_arena *arena, const char *schema, const char *name)
{
    return strchr(name, '.') ? name
                             : weir_arena_format(arena, "%s.%s", schema ? schema : "public", name);
}

static bool is_among(weir_arena *arena, const weir_strings *patterns, const char *table)
{
    for (size_t i = 0; i < patterns->count; i++)
        if (fnmatch(qualify(arena, NULL, patterns->items[i]), table, 0) == 0)
            return true;
    return false;
}

/* Where the rows of a table, or of those of a pattern, go. */
static const char *landing(weir_arena *arena, const weir_uri *target, const char *taken)
{
    const char *table = weir_uri_option_of(target, "table"), *dot = strchr(taken, '.');
    const char *schema = weir_uri_option_of(target, "schema");
    return qualify(arena, schema, table ? table : schema && dot ? dot + 1 : taken);
}

bool weir_loop_check(weir_arena *arena, const weir_uri *source, const weir_subscription_spec *spec,
                     const weir_uri *target, weir_error *err)
{
    if (!is_same_database(arena, source, target) || weir_uri_option_of(target, "handler"))
        return true;
    for (size_t i = 0; i < spec->tables.count; i++) {
        const char *table = landing(arena, target, spec->tables.items[i]);
        if (!is_among(arena, &spec->tables, table) || is_among(arena, &spec->excluded, table))
            continue;
        weir_fail(err, "\"%s\" would write to %s in its own source, which it also follows",
                  spec->name, table);
        return weir_error_hint(err, "give the target another database, or a table or schema that "
                                    "is not followed");
    }
    return true;
}
