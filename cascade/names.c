#include "cascade/names.h"

#include <string.h>

/* Names with a slash are left for the groups that read a log. */
bool weir_name_check(const char *name, weir_error *err)
{
    size_t size = name ? strlen(name) : 0;
    if (size == 0 || size > WEIR_MOST_NAME_BYTES)
        return weir_fail(err, "a client's name must have from 1 to %d bytes, and this has %zu",
                         WEIR_MOST_NAME_BYTES, size);
    for (size_t i = 0; i < size; i++)
        if (name[i] == '/' || (unsigned char)name[i] < ' ')
            return weir_fail(err, "a client's name cannot hold a slash or a control character");
    return true;
}

bool weir_name_check_room(const char *kind, size_t count, const weir_greeting *greeting,
                          weir_error *err)
{
    if (count < WEIR_MOST_NAMES_A_LOG)
        return true;
    weir_fail(err, "stream \"%s\" has no room for %s \"%s\": the limit is %d names",
              greeting->stream, kind, greeting->name, WEIR_MOST_NAMES_A_LOG);
    return weir_error_hint(err, "resetting its group forgets them all");
}

bool weir_name_explain_taken(const char *kind, const weir_greeting *greeting, weir_error *err)
{
    weir_fail(err, "another process has taken over as %s \"%s\" of \"%s\"", kind, greeting->name,
              greeting->stream);
    return weir_error_hint(err, "give each %s a name of its own", kind);
}

bool weir_name_vet_claim(weir_claimants *self, const weir_greeting *greeting,
                         weir_channel **channel_p)
{
    for (size_t i = 0; i < WEIR_LENGTH(self->epochs); i++)
        if (self->epochs[i] == greeting->epoch)
            return true;
    memmove(self->epochs + 1, self->epochs, sizeof self->epochs - sizeof *self->epochs);
    self->epochs[0] = greeting->epoch;
    weir_error why;
    weir_fail(&why, "the name \"%s\" is being handed over", greeting->name);
    weir_channel_refuse(channel_p, &why, true);
    return false;
}
