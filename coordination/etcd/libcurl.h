/* coordination/etcd/libcurl.h: libcurl's functions, loaded on first use. With the thirty libraries
 * that it needs, it would otherwise be most of the start of every run that has no etcd. */
#pragma once
#include <curl/curl.h>

#define WEIR_CURL_FUNCTIONS(X) \
    X(easy_cleanup)            \
    X(easy_getinfo)            \
    X(easy_init)               \
    X(easy_setopt)             \
    X(easy_strerror)           \
    X(global_init)             \
    X(multi_add_handle)        \
    X(multi_cleanup)           \
    X(multi_info_read)         \
    X(multi_init)              \
    X(multi_perform) X(multi_poll) X(multi_remove_handle) X(slist_append) X(slist_free_all)

typedef struct {
#define X(name) __typeof__(curl_##name) *(name);
    WEIR_CURL_FUNCTIONS(X)
#undef X
} weir_libcurl;

/* Any thread may call it. If the library is not installed, the process ends with an error, as it
 * would at its start for one that is linked. */
const weir_libcurl *weir_curl(void);
