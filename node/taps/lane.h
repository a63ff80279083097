/* node/taps/lane.h: one partition of an input adapter, which turns the bytes, messages or rows
 * that it is given into records. It does no I/O and belongs to the adapter's thread. */
#pragma once
#include "core/cursor.h"
#include "node/formats/messages.h"
#include "node/taps/events.h"
#include "node/taps/rows.h"

typedef struct {
    uint32_t number;
    char *name;
    bool joined;   /* since the adapter was last opened */
    bool touched;  /* since it was last flushed; for its owner to keep */
    bool skimming; /* its records are dropped; for its owner to set */
    uint64_t line; /* of its last row, message or record */

    weir_reader_setup setup;
    weir_events *out;
    weir_reader *reader;
    weir_buffer saved; /* the reader's state, or empty if that has changed */
    weir_rows *rows;
    weir_message_reader *message_reader;
    weir_buffer messages, message_bytes;
} weir_lane;

/* The setup's name is copied. Its records go to `out`. */
weir_lane *weir_lane_new(uint32_t number, const weir_reader_setup *setup, weir_events *out);
void weir_lane_destroy(weir_lane **self_p);

/* These fail if it cannot be what was declared. */
bool weir_lane_take_bytes(weir_lane *self, weir_text bytes, weir_error *err);
bool weir_lane_take_message(weir_lane *self, weir_message message, weir_error *err);
bool weir_lane_describe(weir_lane *self, weir_heading heading, bool declared, weir_error *err);
bool weir_lane_take_row(weir_lane *self, weir_row_op op, const weir_datum *values, weir_error *err);
void weir_lane_reject(weir_lane *self, const char *reason, weir_text record);
/* Passes on the rows and messages that it has gathered. */
void weir_lane_flush(weir_lane *self);
/* The same, and ends its bytes. */
bool weir_lane_end(weir_lane *self, bool cut, weir_error *err);

/* After a flush: appends all that it would need to go on, a half-read record included. */
void weir_lane_save(weir_lane *self, weir_buffer *out);
weir_lane *weir_lane_restore(weir_cursor *from, weir_reader_setup setup, weir_events *out,
                             weir_error *err);
