/* node/worker/group.h: a query group, planned from its spec. It opens no input or output. */
#pragma once
#include "node/plan/plan.h"
#include "node/worker/spec.h"

/* Others read its fields, and change none. */
typedef struct {
    weir_arena *arena;
    const weir_spec *spec;
    weir_plan *plan;
    /* These are set by weir_group_stage. The job's outputs are the spec's, in the same order. */
    weir_job job;
    const weir_strings *uris; /* for each of the plan's inputs, its partitions */
} weir_group;

/* Parses and checks the CQL. The spec must outlive the group. Its inputs, outputs and parallelism
 * are not read until weir_group_stage, so a caller may fill them in from the plan. */
weir_group *weir_group_new(const weir_spec *spec, weir_error *err);
void weir_group_destroy(weir_group **self_p);
/* Fits the plan to the spec, after which it has a topology. Call it once. */
bool weir_group_stage(weir_group *self, weir_error *err);

/* These find a number by name, or fail with the name that was probably meant. */
bool weir_group_find_input(const weir_group *self, const char *name, size_t *input,
                           weir_error *err);
bool weir_group_find_query(const weir_group *self, const char *name, size_t *query,
                           weir_error *err);

/* Whether any partition of the staged group is `-`. */
bool weir_group_reads_standard_input(const weir_group *self);

/* Whether no later output of the staged group is of the same query. */
bool weir_output_is_last(const weir_group *self, size_t output);
/* Whether an output has a file for each instance, numbered in place of `{instance}`. */
bool weir_output_is_divided(const char *uri);
/* The URI of a staged group's output for each instance that writes it. */
weir_strings weir_group_output_uris(const weir_group *self, size_t output);
