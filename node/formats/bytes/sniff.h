/* node/formats/bytes/sniff.h: what the start of an input says about it. Pure functions. */
#pragma once
#include "node/formats/codec.h"

/* Cuts `bytes` to the first line that is not blank, or to as much of it as is looked at. Returns
 * false if more of that may come. */
bool weir_sniff_first_line(weir_text *bytes, bool ended);

/* The format that is not text and plainly starts so, or NULL. */
const weir_codec *weir_sniff_binary(weir_text bytes);
/* The format of text that starts with this line. */
const weir_codec *weir_sniff_text(weir_text line);
/* Whether JSON that starts with this line is plainly not a record to a line. */
bool weir_sniff_is_laid_out(weir_text line);

/* Fails if a first line, in an encoding that may be NULL, shows a file that holds no text. */
bool weir_sniff_check_bytes(weir_text line, const char *encoding, weir_error *err);
/* Fails if a first line is plainly not of the format, unless the options insist. */
bool weir_sniff_check_text(weir_text line, const weir_codec *codec,
                           const weir_read_options *options, weir_error *err);
/* Fails if files with this extension hold no records as they stand. */
bool weir_sniff_check_extension(weir_text extension, weir_error *err);
/* Whether a web server's log starts with a word more than is usual, as Apache's vhost_combined. */
bool weir_sniff_has_vhost(weir_text log);
