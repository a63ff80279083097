/* tests/sim/disk.h: one tree of files that every machine sees, and what a crash leaves of it. A
 * change that has not been synced lives in the memory of the machine that made it. The rules are
 * those at the top of core/disk.h. */
#pragma once
#include "core/buffer.h"
#include "core/types.h"

/* Where every process starts, and the cluster file lies. */
#define SIM_HOME "/sim"

typedef struct sim_node sim_node;

typedef struct {
    char *name;
    sim_node *node;
} sim_entry;

/* A file or a folder. Others read the first few fields, and set those after. */
struct sim_node {
    bool is_folder;
    uint64_t number;
    weir_time modified;
    weir_buffer bytes;   /* of a file, as a reader sees them */
    weir_buffer entries; /* of a folder: sim_entry, in order of name */

    const void *locker;
    int64_t read_ns_per_byte;
    /* Is told of each change to a file once it is made: the bytes written, or else none, at the
     * first that was lost. */
    void (*on_change)(sim_node *file, size_t offset, size_t size, bool crashed);
    /* Is told before a process changes what a name in the folder stands for. */
    void (*on_link)(sim_node *folder, const char *name, sim_node *node);
    void *context;

    size_t machine; /* that changed it last */
    weir_buffer durable;
    weir_buffer dirty; /* a file's flag for each sector, or a folder's changes */
};

/* The root is empty but for SIM_HOME and a place for temporary files. */
void sim_disk_start(void);
/* The path made absolute, with no "." or "..". The caller frees it. */
char *sim_disk_resolve(const char *path);
/* These set errno if they give NULL. The second gives the folder, and the name to free. */
sim_node *sim_disk_find(const char *path);
sim_node *sim_disk_find_parent(const char *path, char **name);
sim_node *sim_folder_find(const sim_node *folder, const char *name);
const sim_entry *sim_folder_list(const sim_node *folder, size_t *count);

sim_node *sim_node_new(bool is_folder);
/* Gives the node a name, or with NULL removes one. In the same step `dropped` goes, if not NULL. */
void sim_folder_link(sim_node *folder, const char *name, sim_node *node, const char *dropped);
/* On a disk that machines share, a name that another has seen outlasts the one that gave it. */
void sim_disk_see(const char *path);
void sim_file_write(sim_node *file, size_t offset, const void *bytes, size_t size);
void sim_file_resize(sim_node *file, size_t size);
/* One that fails forgets what was still to be written. */
void sim_node_sync(sim_node *node, bool succeeds);

/* Makes a file, or with NULL a folder, and the folders above it, all safe from any crash. */
sim_node *sim_disk_put(const char *path, const char *text);
void sim_disk_crash(size_t machine);
/* Removes a file or folder for good. */
void sim_disk_wipe(const char *path);
/* Changes a byte of a file on the disk itself. */
void sim_file_damage(sim_node *file, size_t offset);
