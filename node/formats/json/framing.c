/* The framing of JSON however it is laid out: the elements of an array, or values one after
 * another, or several of those. It only counts brackets, and leaves the rest to the parser. */
#include "node/formats/bytes/words.h"
#include "node/formats/framed.h"

/* The numbers in a place's `own`. */
enum { INDENT = WEIR_FRAME_AFTER_CR + 1, OUTER, DEPTH, INNER };

/* What is known of a record that has begun, in own[INNER]. */
typedef struct {
    enum { OUTSIDE, STRING, ESCAPE } quoting : 8;
    char last; /* byte outside strings that is not a space */
    enum { VALUE, OBJECT, PROSE } kind : 8;
    bool line_start; /* only spaces have followed a line end */
    uint32_t column; /* so many */
} inner;
_Static_assert(sizeof(inner) == sizeof(uint64_t), "it is kept in one number");

/* In own[OUTER]. */
enum { NO_ARRAY, IN_ARRAY };

static weir_frame_outcome pass_json_gap(void *state, weir_frame_place *place, weir_text bytes,
                                        bool ended, size_t *size, weir_error *err)
{
    (void)state;
    uint64_t *own = place->own;
    for (; *size < bytes.size; ++*size) {
        char byte = bytes.bytes[*size];
        weir_frame_count_line_end(place, byte);
        if (byte == (own[OUTER] == IN_ARRAY ? ']' : '[')) {
            own[OUTER] = own[OUTER] == IN_ARRAY ? NO_ARRAY : IN_ARRAY;
        } else if (!weir_is_space(byte) && byte != ',') {
            own[DEPTH] = own[INNER] = 0;
            return WEIR_FRAME_BEGUN;
        }
        own[INDENT] = weir_is_line_end(byte) ? 0 : own[INDENT] + 1;
    }
    if (!ended || own[OUTER] == NO_ARRAY)
        return WEIR_FRAME_WAITING;
    own[OUTER] = NO_ARRAY;
    weir_fail(err, "the array is not closed, so the input may be cut short");
    return WEIR_FRAME_FAULT;
}

/* Whether an object starts where none can, and as far left as this record did. The record is then
 * broken, and must not swallow those that follow. */
static bool starts_anew(const weir_frame_place *place, inner it, char byte)
{
    return byte == '{' && it.line_start && it.column <= place->own[INDENT] && it.last != '[' &&
           it.last != ':' && (it.last != ',' || (place->own[DEPTH] == 1 && it.kind == OBJECT));
}

/* Of a record with no bracket open. Prose, such as a comment, is one record and not one for each
 * word, since those that follow it would be numbered on from them. */
static bool ends_bare(const weir_frame_place *place, inner it, char byte)
{
    bool parts_values = byte == '}' || byte == ']' || byte == ',';
    if (it.kind != PROSE)
        return parts_values || byte == '{' || weir_is_space(byte);
    return (parts_values && place->own[OUTER] == IN_ARRAY) || byte == '{' || byte == '[' ||
           weir_is_line_end(byte);
}

typedef enum { GOES_ON, ENDS_BEFORE, ENDS_AFTER } ending;

static ending step_outside(weir_frame_place *place, inner *it, char byte)
{
    uint64_t *depth = &place->own[DEPTH];
    bool closer = byte == '}' || byte == ']';
    if ((!*depth && it->last && ends_bare(place, *it, byte)) || starts_anew(place, *it, byte))
        return ENDS_BEFORE;
    weir_frame_count_line_end(place, byte);
    if (weir_is_space(byte)) {
        it->line_start |= weir_is_line_end(byte);
        it->column = weir_is_line_end(byte) ? 0 : it->column + 1;
        return GOES_ON;
    }
    if (!it->last)
        it->kind = byte == '{' ? OBJECT : strchr("[\"-0123456789tfnNI", byte) ? VALUE : PROSE;
    *it = (inner){
        .quoting = byte == '"' ? STRING : OUTSIDE, .last = byte ? byte : '?', .kind = it->kind};
    *depth += byte == '{' || byte == '[';
    return closer && (!*depth || !--*depth) ? ENDS_AFTER : GOES_ON;
}

static bool find_json_end(void *state, weir_frame_place *place, weir_text bytes)
{
    (void)state;
    inner it;
    memcpy(&it, &place->own[INNER], sizeof it);
    const char *at = bytes.bytes + place->size, *end = bytes.bytes + bytes.size;
    ending outcome = GOES_ON;
    for (; outcome == GOES_ON && at < end; at += outcome != ENDS_BEFORE) {
        if (it.quoting == STRING && (at = weir_find(weir_next_json_special, at, end)) == end)
            break;
        if (it.quoting == OUTSIDE || weir_is_line_end(*at)) {
            it.quoting = OUTSIDE; /* No string holds a line end, so one ends what was left open. */
            outcome = step_outside(place, &it, *at);
        } else if (it.quoting == ESCAPE) {
            it.quoting = STRING;
        } else {
            it.quoting = *at == '\\' ? ESCAPE : *at == '"' ? OUTSIDE : STRING;
        }
    }
    memcpy(&place->own[INNER], &it, sizeof it);
    place->size = (uint64_t)(at - bytes.bytes);
    return outcome != GOES_ON;
}

const weir_framing weir_json_framing = {pass_json_gap, find_json_end};
