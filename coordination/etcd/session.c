#include "coordination/etcd/session.h"

#include <inttypes.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/random.h>
#include <unistd.h>

#include "coordination/thread.h"
#include "core/log.h"
#include "core/system.h"
#include "core/time.h"

/* Quick at first, since a temporary cluster's etcd is starting at the same moment. */
#define FIRST_RETRY (4 * WEIR_MILLISECOND)
#define LAST_RETRY (250 * WEIR_MILLISECOND)
#define MOST_RENEWAL_PATIENCE (500 * WEIR_MILLISECOND)
enum { RENEWALS_PER_LEASE = 3 };

struct weir_session {
    int to_thread, to_owner, cancel; /* bells */
    pthread_t thread;
    weir_registry *registry; /* the owner's */

    atomic_bool doubted;

    /* The thread's. */
    weir_etcd *etcd;
    char *scope;
    int64_t lease, lease_ns;
    weir_time renew_at;
    weir_transaction sending;

    pthread_mutex_t mutex; /* for all that follows */
    json_t *announced;     /* by key */
    json_t *unwritten;     /* by key; null deletes */
    weir_transaction submitted;
    weir_update news;
    bool has_rung; /* so that an owner that looks at every turn seldom needs a system call */
    bool connected, ending;
    weir_error trouble;
};

weir_boot weir_boot_new(void)
{
    uint64_t number;
    ssize_t size = getrandom(&number, sizeof number, 0);
    WEIR_ASSERT(size == sizeof number);
    weir_boot boot;
    snprintf(boot.text, sizeof boot.text, "%016" PRIx64, number);
    return boot;
}

static bool keep_lease(weir_session *self, weir_error *err)
{
    weir_time now = weir_steady_time();
    if (self->lease && now < self->renew_at && !atomic_exchange(&self->doubted, false))
        return true;
    if (self->lease) {
        /* There is time to give up on one member and renew at another. */
        int64_t patience_ns = WEIR_MIN(self->lease_ns / 4, MOST_RENEWAL_PATIENCE);
        if (!weir_etcd_renew(self->etcd, &self->lease, patience_ns, err))
            return false;
        if (!self->lease)
            weir_log(WEIR_LOG_WARNING, "its lease ran out, so it is registering again");
    }
    if (!self->lease) {
        if (!weir_etcd_grant(self->etcd, self->lease_ns, &self->lease, err))
            return false;
        pthread_mutex_lock(&self->mutex);
        json_object_update(self->unwritten, self->announced);
        pthread_mutex_unlock(&self->mutex);
    }
    self->renew_at = now + self->lease_ns / RENEWALS_PER_LEASE;
    return true;
}

/* Fills the transaction, and returns the values that went into it. */
static json_t *gather_unwritten(weir_session *self, weir_transaction *transaction)
{
    json_t *gathered = json_object(), *value;
    const char *key;
    pthread_mutex_lock(&self->mutex);
    json_object_foreach (self->unwritten, key, value) {
        if (weir_transaction_full(transaction))
            break;
        if (json_is_null(value))
            weir_transaction_delete(transaction, key, "");
        else if (json_object_get(self->announced, key))
            weir_transaction_lease(transaction, key, "", json_incref(value));
        else
            weir_transaction_put(transaction, key, "", json_incref(value));
        json_object_set(gathered, key, value);
    }
    pthread_mutex_unlock(&self->mutex);
    return gathered;
}

/* A record that was set again in the meantime stays unwritten. */
static void mark_written(weir_session *self, json_t *gathered)
{
    json_t *value;
    const char *key;
    pthread_mutex_lock(&self->mutex);
    json_object_foreach (gathered, key, value)
        if (json_object_get(self->unwritten, key) == value)
            json_object_del(self->unwritten, key);
    if (json_object_size(self->unwritten))
        weir_bell_ring(self->to_thread);
    pthread_mutex_unlock(&self->mutex);
}

static bool commit(weir_session *self, const weir_transaction *transaction, weir_error *err)
{
    bool held;
    return transaction->writes.count == 0 ||
           weir_etcd_commit(self->etcd, transaction, self->lease, &held, err);
}

static bool write_records(weir_session *self, weir_error *err)
{
    weir_transaction transaction = {0};
    json_t *gathered = gather_unwritten(self, &transaction);
    bool ok = commit(self, &transaction, err);
    if (ok)
        mark_written(self, gathered);
    json_decref(gathered);
    weir_transaction_clear(&transaction);
    return ok;
}

static bool send_submitted(weir_session *self, weir_error *err)
{
    pthread_mutex_lock(&self->mutex);
    if (self->submitted.arena) {
        weir_transaction_clear(&self->sending);
        self->sending = self->submitted;
        self->submitted = (weir_transaction){0};
    }
    pthread_mutex_unlock(&self->mutex);
    if (!commit(self, &self->sending, err))
        return false;
    weir_transaction_clear(&self->sending);
    return true;
}

static bool follow(weir_session *self, weir_time deadline, weir_error *err)
{
    weir_update update = {0};
    bool ok = weir_etcd_follow(self->etcd, self->scope, self->to_thread, deadline, &update, err);
    if (update.whole || update.count) {
        pthread_mutex_lock(&self->mutex);
        weir_update_merge(&self->news, &update);
        self->has_rung = true;
        weir_bell_ring(self->to_owner);
        pthread_mutex_unlock(&self->mutex);
    }
    return ok;
}

static bool take_turn(weir_session *self, weir_error *err)
{
    weir_bell_silence(self->to_thread);
    if (!keep_lease(self, err))
        return false;
    if (write_records(self, err) && send_submitted(self, err))
        return follow(self, self->renew_at, err);
    /* An etcd that refuses writes, being full, say, may still have news. */
    weir_error ignored;
    if (weir_etcd_refused(self->etcd))
        follow(self, 0, &ignored);
    return false;
}

/* Returns whether the session goes on. */
static bool note_turn(weir_session *self, bool ok, const weir_error *err)
{
    pthread_mutex_lock(&self->mutex);
    bool going_on = !self->ending, was_connected = self->connected;
    self->connected = ok;
    if (!ok)
        self->trouble = *err;
    pthread_mutex_unlock(&self->mutex);
    if (going_on && was_connected && !ok)
        weir_log(WEIR_LOG_WARNING, "lost touch with etcd, and keeps trying: %s", err->message);
    return going_on;
}

static void *serve(void *context)
{
    weir_session *self = context;
    for (int64_t retry_ns = FIRST_RETRY;;) {
        weir_error err;
        bool ok = take_turn(self, &err);
        if (!note_turn(self, ok, &err))
            return NULL;
        if (ok) {
            retry_ns = FIRST_RETRY;
            continue;
        }
        self->renew_at = 0; /* It may have been the lease that was wrong. */
        weir_sleep(&(struct pollfd){.fd = self->cancel, .events = POLLIN}, 1,
                   weir_steady_time() + retry_ns);
        retry_ns = WEIR_MIN(retry_ns + retry_ns / 4, LAST_RETRY);
    }
}

weir_session *weir_session_new(const weir_etcd_access *access, const char *scope, int64_t lease_ns)
{
    weir_session *self = weir_alloc(sizeof *self);
    self->to_thread = weir_bell_new();
    self->to_owner = weir_bell_new();
    self->cancel = weir_bell_new();
    self->registry = weir_registry_new();
    self->etcd = weir_etcd_new(access, self->cancel);
    self->scope = weir_strdup(scope);
    self->lease_ns = lease_ns;
    self->announced = json_object();
    self->unwritten = json_object();
    weir_fail(&self->trouble, "etcd has not answered yet");
    pthread_mutex_init(&self->mutex, NULL);
    self->thread = weir_thread_start(serve, self);
    return self;
}

static void finish(weir_session **self_p, bool resign)
{
    weir_session *self = *self_p;
    *self_p = NULL;
    if (!self)
        return;
    pthread_mutex_lock(&self->mutex);
    self->ending = true;
    resign = resign && self->connected;
    pthread_mutex_unlock(&self->mutex);
    weir_bell_ring(self->cancel);
    pthread_join(self->thread, NULL);

    weir_bell_silence(self->cancel);
    weir_error ignored; /* The lease then runs out by itself. */
    if (resign && self->lease)
        weir_etcd_revoke(self->etcd, self->lease, &ignored);
    weir_etcd_destroy(&self->etcd);
    weir_registry_destroy(&self->registry);
    weir_transaction_clear(&self->sending);
    weir_transaction_clear(&self->submitted);
    weir_update_clear(&self->news);
    json_decref(self->announced);
    json_decref(self->unwritten);
    pthread_mutex_destroy(&self->mutex);
    close(self->to_thread);
    close(self->to_owner);
    close(self->cancel);
    free(self->scope);
    free(self);
}

void weir_session_destroy(weir_session **self_p)
{
    finish(self_p, false);
}

void weir_session_resign(weir_session **self_p)
{
    finish(self_p, true);
}

int weir_session_fd(const weir_session *self)
{
    return self->to_owner;
}

bool weir_session_update(weir_session *self)
{
    pthread_mutex_lock(&self->mutex);
    if (self->has_rung)
        weir_bell_silence(self->to_owner);
    self->has_rung = false;
    weir_update news = self->news;
    self->news = (weir_update){0};
    pthread_mutex_unlock(&self->mutex);
    return weir_registry_apply(self->registry, &news);
}

const weir_registry *weir_session_registry(const weir_session *self)
{
    return self->registry;
}

void weir_session_doubt(weir_session *self)
{
    self->doubted = true;
    weir_bell_ring(self->to_thread);
}

bool weir_session_connected(weir_session *self, weir_error *err)
{
    pthread_mutex_lock(&self->mutex);
    bool connected = self->connected;
    if (!connected)
        *err = self->trouble;
    pthread_mutex_unlock(&self->mutex);
    return connected;
}

/* The thread gets a copy, since jansson's values are not safe to read from two threads. */
static void set(weir_session *self, const char *prefix, const char *name, json_t *value,
                bool leased)
{
    char *key = weir_format("%s%s", prefix, name);
    json_t *copy = value ? json_deep_copy(value) : json_null();
    json_decref(value);
    pthread_mutex_lock(&self->mutex);
    if (!leased || !json_equal(json_object_get(self->announced, key), copy)) {
        json_object_set(self->unwritten, key, copy);
        if (leased && !json_is_null(copy))
            json_object_set(self->announced, key, copy);
        else
            json_object_del(self->announced, key);
        weir_bell_ring(self->to_thread);
    }
    json_decref(copy);
    pthread_mutex_unlock(&self->mutex);
    free(key);
}

void weir_session_announce(weir_session *self, const char *prefix, const char *name, json_t *value)
{
    set(self, prefix, name, value, true);
}

void weir_session_record(weir_session *self, const char *prefix, const char *name, json_t *value)
{
    set(self, prefix, name, value, false);
}

void weir_session_submit(weir_session *self, weir_transaction *transaction)
{
    if (transaction->writes.count == 0) {
        weir_transaction_clear(transaction);
        return;
    }
    pthread_mutex_lock(&self->mutex);
    weir_transaction_clear(&self->submitted);
    self->submitted = *transaction;
    pthread_mutex_unlock(&self->mutex);
    *transaction = (weir_transaction){0};
    weir_bell_ring(self->to_thread);
}
