/* The time zones that calls name. A constant is loaded when the query is checked, and a name from a
 * column when it is first seen. */
#include "core/text.h"
#include "node/expr/built_in/calendar.h"

/* More than tzdata has. Any further names are loaded each time, so that input cannot fill memory.
 */
enum { MOST_REMEMBERED = 1024, LONGEST_NAME = 64 };
#define UNKNOWN_ZONE "unknown time zone"

typedef struct {
    weir_text name;
    const weir_zone *zone; /* or NULL, if there is no such zone */
} named_zone;
typedef WEIR_LIST(named_zone) named_zones;

weir_time_call *weir_time_call_prepare(weir_call_site *call, size_t first_zone)
{
    weir_time_call *known = WEIR_NEW(call->arena, weir_time_call, 1);
    call->data = known;
    for (size_t i = first_zone; i < call->count; i++) {
        const weir_expr *arg = call->args[i];
        if (arg->type.kind != WEIR_TYPE_TEXT || !weir_expr_is_constant(arg))
            continue;
        known->zones[i] = weir_zone_load(call->arena, arg->value.text.bytes, call->err);
        if (!known->zones[i]) {
            weir_error_place(call->err, arg->span);
            return NULL;
        }
    }
    return known;
}

static const weir_zone *look_up(weir_kernel_frame *frame, weir_text name)
{
    if (name.size > LONGEST_NAME || memchr(name.bytes, '\0', name.size))
        return NULL;
    if (!*frame->memo)
        *frame->memo = WEIR_NEW(frame->space->lasting, named_zones, 1);
    named_zones *seen = *frame->memo;
    for (size_t i = 0; i < seen->count; i++)
        if (weir_text_equal(seen->items[i].name, name))
            return seen->items[i].zone;

    bool remembered = seen->count < MOST_REMEMBERED;
    weir_arena *arena = remembered ? frame->space->lasting : frame->space->scratch;
    weir_error ignored;
    name.bytes = weir_arena_text(arena, name.bytes, name.size);
    const weir_zone *zone = weir_zone_load(arena, name.bytes, &ignored);
    if (remembered)
        WEIR_PUSH(arena, *seen, (named_zone){name, zone});
    return zone;
}

weir_fault weir_kernel_zone(weir_kernel_frame *frame, size_t row, size_t arg,
                            const weir_zone **zone)
{
    *zone = ((const weir_time_call *)frame->call->data)->zones[arg];
    if (*zone || arg >= frame->call->args.count)
        return NULL;
    *zone = look_up(frame, frame->args[arg].column.texts[row & frame->args[arg].mask]);
    return *zone ? NULL : UNKNOWN_ZONE;
}
