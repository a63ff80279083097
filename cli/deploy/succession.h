/* cli/deploy/succession.h: what becomes of a deployed group's state if it is given another record.
 */
#pragma once
#include "coordination/registry/deployment.h"
#include "node/worker/group.h"

typedef struct {
    enum {
        WEIR_SUCCESSION_SAME_PLAN, /* its instances go on from their own checkpoints */
        WEIR_SUCCESSION_HANDOVER,  /* see coordination/leader/handover.h */
        WEIR_SUCCESSION_AFRESH,    /* it must start from nothing */
    } kind;
    weir_strings losses; /* phrases, for all that would not be kept */
} weir_succession;

/* `later` is the staged group that `record` describes. Libraries lie in the folder, and the result
 * in the arena. */
weir_succession weir_succession_judge(weir_arena *arena, const weir_deployment *deployed,
                                      const json_t *record, const weir_group *later,
                                      const char *library_folder);
/* Appends them, as "a, b and c". */
void weir_succession_spell_losses(const weir_succession *self, weir_buffer *out);
