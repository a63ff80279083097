/* node/formats/framed.h: the common part of decoders that take one record at a time. Such a format
 * is a framing, which finds where records end, and a parser, which puts their fields on a sheet. */
#pragma once
#include "node/formats/decoder.h"

/* How far a framing has come. Zeroed, it is at the start of an input. */
typedef struct {
    uint64_t line_ends; /* passed so far */
    uint64_t size; /* of the record so far; it goes back to 0 as one that is too long is dropped */
    uint64_t own[5];
} weir_frame_place;

/* For a framing of text, which gives up the first of `own` so that CRLF counts once. */
enum { WEIR_FRAME_AFTER_CR };
static inline void weir_frame_count_line_end(weir_frame_place *place, char byte)
{
    place->line_ends += byte == '\r' || (byte == '\n' && !place->own[WEIR_FRAME_AFTER_CR]);
    place->own[WEIR_FRAME_AFTER_CR] = byte == '\r';
}

typedef enum {
    WEIR_FRAME_WAITING,
    WEIR_FRAME_BEGUN,  /* a record starts after the gap */
    WEIR_FRAME_FAULT,  /* what is in the error is rejected, and the gap goes on */
    WEIR_FRAME_FAILED, /* the input is not of this format */
} weir_frame_outcome;

/* Both go on where they stopped, and are given the parser's state. */
typedef struct {
    /* Passes what lies before a record, and sets *size to how much that was. */
    weir_frame_outcome (*pass_gap)(void *state, weir_frame_place *place, weir_text bytes,
                                   bool ended, size_t *size, weir_error *err);
    /* Moves `size` on through the bytes, and returns true at the record's end. */
    bool (*find_end)(void *state, weir_frame_place *place, weir_text bytes);
} weir_framing;

extern const weir_framing weir_line_framing, weir_json_framing;

/* The rows of one split. */
typedef struct weir_sheet weir_sheet;

/* Adds a row of NULLs for the record at hand. A record may have two, or none. */
void weir_sheet_add_row(weir_sheet *self);
/* Sets a cell of the last row. Text that does not lie in the record is copied. */
void weir_sheet_put(weir_sheet *self, size_t field, weir_text text);
void weir_sheet_tag(weir_sheet *self, weir_transaction_tag tag);

typedef struct {
    const weir_framing *framing;
    bool binary;       /* its records are not text, so it checks the text in them itself */
    bool pointed;      /* its numbers have a decimal point */
    bool transactions; /* it tags each row, and a record may have two */
    /* The arena and the setup outlive the state. */
    void *(*open)(weir_arena *arena, const weir_decoder_setup *setup, weir_error *err);
    void (*close)(void *state); /* may be NULL */
    /* If it fails, the record is rejected and its rows are dropped. One that the input's end has
     * cut short comes here too. */
    bool (*parse)(void *state, weir_text record, weir_sheet *sheet, weir_error *err);
    bool (*doubt)(const void *state, weir_error *out); /* as in weir_decoder */
} weir_parser;

/* The functions of weir_decoder, for WEIR_FRAMED_DECODER. */
void *weir_framed_open(const weir_parser *parser, const weir_decoder_setup *setup, weir_error *err);
void weir_framed_close(void *state);
bool weir_framed_split(void *state, weir_text bytes, bool ended, weir_arena *scratch,
                       weir_split *out, weir_error *err);
void weir_framed_cells(void *state, const char *bytes, size_t field, weir_arena *arena,
                       weir_text *out);
void weir_framed_mark(const void *state, weir_buffer *out);
void weir_framed_resume(void *state, weir_cursor *mark);
uint64_t weir_framed_line(const void *state);
bool weir_framed_doubt(const void *state, weir_error *out);

/* Defines weir_NAME_decoder from the members of a weir_parser. */
#define WEIR_FRAMED_DECODER(name, ...)                                                   \
    static void *open_##name##_decoder(const weir_decoder_setup *setup, weir_error *err) \
    {                                                                                    \
        static const weir_parser parser = {__VA_ARGS__};                                 \
        return weir_framed_open(&parser, setup, err);                                    \
    }                                                                                    \
    const weir_decoder weir_##name##_decoder = {open_##name##_decoder,                   \
                                                weir_framed_close,                       \
                                                weir_framed_split,                       \
                                                weir_framed_cells,                       \
                                                weir_framed_mark,                        \
                                                weir_framed_resume,                      \
                                                weir_framed_line,                        \
                                                weir_framed_doubt,                       \
                                                NULL,                                    \
                                                NULL}
