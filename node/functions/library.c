#include "node/functions/library.h"

#include <ctype.h>
#include <dlfcn.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

static const struct {
    const char *prefix, *macro, *statement;
} kinds[] = {
    [WEIR_LIBRARY_SCALAR] = {"weir_scalar_function_", "WEIR_SCALAR_FUNCTION", "REGISTER FUNCTION"},
    [WEIR_LIBRARY_STREAM] = {"weir_stream_function_", "WEIR_STREAM_FUNCTION",
                             "REGISTER STREAM FUNCTION"},
};

static const void *find_symbol(void *library, weir_library_kind kind, const char *name)
{
    char *symbol = weir_format("%s%s", kinds[kind].prefix, name);
    for (char *at = symbol; *at; at++)
        *at = (char)tolower((unsigned char)*at);
    const void *found = dlsym(library, symbol);
    free(symbol);
    return found;
}

const void *weir_library_find(const char *path, weir_library_kind kind, const char *name,
                              void **library, weir_error *err)
{
    /* With no slash in its name, it would be sought among the system's libraries. */
    char *place = weir_format("%s%s", strchr(path, '/') ? "" : "./", path);
    *library = dlopen(place, RTLD_NOW | RTLD_LOCAL);
    free(place);
    if (!*library) {
        weir_fail(err, "could not load function \"%s\": %s", name, dlerror());
        return NULL;
    }
    const uint32_t *version = find_symbol(*library, kind, name);
    if (!version) {
        weir_fail(err, "library \"%s\" does not define %s(%s)", path, kinds[kind].macro, name);
        if (find_symbol(*library, !kind, name))
            weir_error_hint(err, "it is the other kind of function: use %s",
                            kinds[!kind].statement);
        else
            weir_error_hint(err, "check the name, which is in lower case in the library");
        return NULL;
    }
    if (*version != WEIR_ABI_VERSION) {
        weir_fail(err, "function \"%s\" in \"%s\" has ABI version %" PRIu32 ", not %d", name, path,
                  *version, WEIR_ABI_VERSION);
        weir_error_hint(err, "set .abi_version = WEIR_ABI_VERSION, and build it with this weir.h");
        return NULL;
    }
    return version;
}

void weir_library_close(void *library)
{
    if (library)
        dlclose(library);
}

weir_vector weir_vector_of(weir_column column, uint8_t *no_nulls)
{
    return (weir_vector){.values = column.values, .nulls = column.nulls ? column.nulls : no_nulls};
}
