/* core/arena.h: memory that is freed all at once. An arena belongs to one thread at a time. */
#pragma once
#include "core/base.h"

typedef struct weir_arena weir_arena;

/* Every allocation is aligned for any type, and this many bytes before and after it may be read,
 * so that parsers and kernels can load whole words at either end. */
enum { WEIR_ARENA_SLACK = 32 };

/* From now on this thread keeps some of the memory that its arenas free, for the next ones, which
 * then find it in the cache. It is never given back, so the thread should last as long as its
 * process. */
void weir_arena_recycle(void);

weir_arena *weir_arena_new(void);
void weir_arena_destroy(weir_arena **self_p);
/* Frees every allocation, and keeps memory for the next ones. */
void weir_arena_reset(weir_arena *self);
/* The bytes that it has taken from the system. */
size_t weir_arena_size(const weir_arena *self);

void *weir_arena_alloc(weir_arena *self, size_t size) __attribute__((returns_nonnull));
/* Like weir_arena_alloc, but not zeroed. */
void *weir_arena_take(weir_arena *self, size_t size) __attribute__((returns_nonnull));
/* Copies bytes, unaligned, and adds a NUL. */
char *weir_arena_text(weir_arena *self, const void *bytes, size_t size);
/* Copies a string. NULL stays NULL. */
char *weir_arena_string(weir_arena *self, const char *string);
char *weir_arena_format(weir_arena *self, const char *format, ...) WEIR_PRINTF(2, 3);

#define WEIR_NEW(arena, type, count) ((type *)weir_arena_alloc(arena, sizeof(type) * (count)))
#define WEIR_TAKE(arena, type, count) ((type *)weir_arena_take(arena, sizeof(type) * (count)))

/* A list that grows in an arena. Zeroed, it is empty. A copy may be read, but not pushed to. */
#define WEIR_LIST(type)         \
    struct {                    \
        type *items;            \
        size_t count, capacity; \
    }
/* The item is evaluated after the list has grown, and must not itself push to that list. */
#define WEIR_PUSH(arena, list, ...)                                                      \
    ((list).items = weir_arena_grow(arena, (list).items, (list).count, &(list).capacity, \
                                    sizeof(__typeof__(*(list).items))),                  \
     (list).items[(list).count] = (__VA_ARGS__), (void)(list).count++)

/* Returns `items`, moved if need be so that it has room for one more. */
void *weir_arena_grow(weir_arena *self, void *items, size_t count, size_t *capacity,
                      size_t item_size) __attribute__((returns_nonnull));

typedef WEIR_LIST(const char *) weir_strings;

bool weir_strings_have(const weir_strings *strings, const char *text);
