/* The framing of a record to a line. */
#include "node/formats/bytes/words.h"
#include "node/formats/framed.h"

static weir_frame_outcome pass_line_ends(void *state, weir_frame_place *place, weir_text bytes,
                                         bool ended, size_t *size, weir_error *err)
{
    (void)state, (void)ended, (void)err;
    for (; *size < bytes.size && weir_is_line_end(bytes.bytes[*size]); ++*size)
        weir_frame_count_line_end(place, bytes.bytes[*size]);
    if (*size == bytes.size)
        return WEIR_FRAME_WAITING;
    place->own[WEIR_FRAME_AFTER_CR] = false;
    return WEIR_FRAME_BEGUN;
}

static bool find_line_end(void *state, weir_frame_place *place, weir_text bytes)
{
    (void)state;
    const char *at = bytes.bytes + place->size, *end = bytes.bytes + bytes.size;
    while ((at = weir_find(weir_next_control, at, end)) < end && !weir_is_line_end(*at))
        at++;
    place->size = (uint64_t)(at - bytes.bytes);
    return at < end;
}

const weir_framing weir_line_framing = {pass_line_ends, find_line_end};
